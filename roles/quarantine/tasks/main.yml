---
- name: Read the variables, and check the connection
  rankzero.stack.access:
    purpose: undo
  register: __quarantine_access

- name: Resolve the settings, and check sudo
  rankzero.stack.settings:
    purpose: undo
    access: "{{ __quarantine_access }}"
  become: true
  register: __quarantine_resolved

- name: Read the quarantine, and empty it if asked to
  rankzero.stack.quarantine:
    empty: "{{ __quarantine_resolved.settings.quarantine_empty }}"
  become: "{{ __quarantine_resolved.become }}"
  register: __quarantine_result

- name: Say what it holds
  ansible.builtin.debug:
    msg: "{{ __quarantine_result.summary }}"
