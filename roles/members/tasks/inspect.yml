---
- name: Read the host's receipt, address and keys
  rankzero.stack.host_info:
    settings: "{{ __members_access.settings }}"
    present: "{{ ansible_play_batch }}"
  register: __members_host
