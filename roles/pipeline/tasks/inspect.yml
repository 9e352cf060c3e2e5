---
- name: Inspect the host
  rankzero.stack.host_info:
    prefix: "{{ __pipeline_access.settings.prefix }}"
    user: "{{ __pipeline_access.settings.user }}"
    connecting_user: "{{ __pipeline_access.connecting_user }}"
    interface: "{{ __pipeline_access.settings.interface }}"
    named_paths: "{{ __pipeline_access.settings.purge_paths }}"
  register: __pipeline_host
