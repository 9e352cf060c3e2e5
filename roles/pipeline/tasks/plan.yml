---
- name: Plan for the whole fleet # noqa: run-once[task]
  rankzero.stack.plan:
    settings: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_resolved', 'settings']) }}"
    facts: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_host', 'facts']) }}"
    steps: "{{ __pipeline_steps }}"
  run_once: true
  register: __pipeline_plan
