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
    msg: "{{ inventory_hostname }}: {{ __restore_result.complaint }}"
  when: __restore_result.problems | length > 0
