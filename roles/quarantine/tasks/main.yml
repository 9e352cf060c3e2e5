---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
    alone: true
  become: true
  register: __quarantine_access

- name: Read the quarantine, and empty it if asked to
  rankzero.stack.quarantine:
    empty: "{{ __quarantine_access.settings.quarantine_empty }}"
  become: "{{ __quarantine_access.become }}"
  register: __quarantine_result

- name: Say what it holds
  ansible.builtin.debug:
    msg: "{{ __quarantine_result.summary }}"
