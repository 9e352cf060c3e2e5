---
- name: Finish the interrupted step, and settle an open switch
  rankzero.stack.resume:
    prefix: "{{ __pipeline_settings.prefix }}"
    kept_runs: >-
      {{ ansible_play_batch | map('extract', hostvars, ['__pipeline_host', 'facts', 'kept_runs']) | flatten | unique }}

- name: Inspect again
  ansible.builtin.import_tasks: inspect.yml
