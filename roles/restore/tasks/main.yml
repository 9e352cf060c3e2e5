---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
  become: true
  register: __restore_access

- name: Undo every step in the journal
  rankzero.stack.restore:
  become: "{{ __restore_access.become }}"
  register: __restore_result

- name: Say what was undone
  ansible.builtin.debug:
    msg: "{{ __restore_result.summary }}"

- name: Fail if something could not be put back
  ansible.builtin.fail:
    msg: |-
      {{ inventory_hostname }}: Not everything {{ 'can' if ansible_check_mode else 'could' }} be put back. The rest is not affected.
      {% for problem in __restore_result.problems %}
        Cause:  {{ problem }}
      {% endfor %}
        Remedy: Move away what is in the way, and restore again. Or give up the saved copies:
                run rankzero.stack.quarantine with -e rankzero_quarantine_empty=leftovers.
  when: __restore_result.problems | length > 0
