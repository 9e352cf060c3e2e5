---
- name: Inspect the host
  rankzero.stack.host_info:
    settings: "{{ __pipeline_access.settings }}"
    connecting_user: "{{ __pipeline_access.connecting_user }}"
  register: __pipeline_host
