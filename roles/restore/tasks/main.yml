---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
    alone: true
  become: true
  register: __restore_access

- name: Undo the stack's steps in the journal
  rankzero.stack.restore:
    prefix: "{{ __restore_access.given.prefix | default('') }}"
  become: "{{ __restore_access.become }}"
  register: __restore_result

- name: Say what was undone
  ansible.builtin.debug:
    msg: "{{ __restore_result.summary }}"

- name: Fail if something could not be put back
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }}: {{ __restore_result.complaint }}"
  when: __restore_result.problems | length > 0
