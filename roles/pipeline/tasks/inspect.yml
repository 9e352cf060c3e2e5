---
- name: Inspect the host
  rankzero.stack.host_info:
    settings: "{{ __pipeline_settings }}"
    present: "{{ ansible_play_batch }}"
    connecting_user: "{{ __pipeline_access.connecting_user }}"
    questions: "{{ __pipeline_resolved.questions }}"
  register: __pipeline_host
