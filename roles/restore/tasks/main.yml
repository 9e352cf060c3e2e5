---
- name: Read the variables, and check the connection
  rankzero.stack.access:
    purpose: undo
  register: __restore_access

- name: Resolve the settings, and check sudo
  rankzero.stack.settings:
    purpose: undo
    access: "{{ __restore_access }}"
  become: true
  register: __restore_resolved

- name: Undo the stack's steps in the journal
  rankzero.stack.restore:
    prefix: "{{ __restore_access.explicit.prefix | default('') }}"
  become: "{{ __restore_resolved.become }}"
  register: __restore_result

- name: Say what was undone
  ansible.builtin.debug:
    msg: "{{ __restore_result.summary }}"

- name: Fail if something could not be put back
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }}: {{ __restore_result.complaint }}"
  when: __restore_result.problems | length > 0
