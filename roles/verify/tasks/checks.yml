---
- name: Check the stack's files, the shells, the loader cache and what each built file loads
  rankzero.stack.stack_info:
    settings: "{{ __verify_access.settings }}"
    stage: "{{ verify_stage }}"
  register: __verify_stack
  tags: always

- name: Check that the hosts have the same generation and members # noqa: run-once[task]
  rankzero.stack.compare:
    views: "{{ ansible_play_batch | map('extract', hostvars, ['__verify_stack', 'view']) }}"
  run_once: true
  tags: always

- name: Prove the cluster with ranks on every host # noqa: run-once[task]
  rankzero.stack.proof:
    stacks: "{{ ansible_play_batch | map('extract', hostvars, ['__verify_stack', 'for_proof']) }}"
    settings: "{{ __verify_access.settings }}"
  run_once: true
  register: verify_proof
  when: not ansible_check_mode
  tags: proof
