---
- name: Inspect the host
  rankzero.stack.host_info:
    settings: "{{ __pipeline_settings }}"
    present: "{{ ansible_play_batch }}"
    connecting_user: "{{ __verify_access.connecting_user }}"
  register: __pipeline_host
