---
- name: Plan # noqa: run-once[task]
  rankzero.stack.plan:
    given: "{{ ansible_play_batch | map('extract', hostvars, ['__verify_access', 'given']) }}"
    facts: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_host', 'facts']) }}"
    adding: "{{ pipeline_adding }}"
    purge: "{{ pipeline_purge }}"
  run_once: true
  register: __pipeline_plan
