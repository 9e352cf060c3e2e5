---
# The switch includes this, where no task that can fail may have run_once. So the first host works for all.
- name: Check the stack's files, and what the job user's shells find
  rankzero.stack.stack_info:
    settings: "{{ __verify_settings }}"
    stage: "{{ __verify_stage }}"
  register: __verify_stack

- name: Ask ldconfig_verify whether the loader's cache holds the stack's libraries, and no other copy
  rankzero.stack.ldconfig_verify:
    present: "{{ __verify_stack.cache_rules.present }}"
    absent: "{{ __verify_stack.cache_rules.absent }}"
    absent_paths: "{{ __verify_stack.cache_rules.absent_paths }}"
    fresh: true
  register: __verify_cache
  failed_when: false # it is judged below, so that the report has the cause
  when: __verify_stack.cache_rules | length > 0

- name: Ask linkage_info what each built file loads
  rankzero.stack.linkage_info:
    paths: "{{ __verify_stack.linkage.files }}"
    env: "{{ __verify_stack.linkage.search }}"
    user: "{{ __verify_stack.linkage.user }}"
  register: __verify_loaded
  failed_when: false

- name: Fail if the loader finds anything but the stack
  rankzero.stack.judge_loader:
    cache: "{{ __verify_cache }}"
    loaded: "{{ __verify_loaded }}"
    expected: "{{ __verify_stack.linkage }}"

- name: Check that the hosts have the same generation and members
  rankzero.stack.compare:
    views: "{{ ansible_play_batch | map('extract', hostvars, ['__verify_stack', 'view']) }}"
  when: inventory_hostname == ansible_play_batch[0]

- name: Prove the cluster
  when: not ansible_check_mode
  tags: proof
  block:
    - name: Prove the cluster with ranks on every host
      rankzero.stack.proof:
        stacks: "{{ ansible_play_batch | map('extract', hostvars, ['__verify_stack', 'for_proof']) }}"
        settings: "{{ __verify_settings }}"
        stage: "{{ __verify_stage }}"
      register: __verify_outcome
      when: inventory_hostname == ansible_play_batch[0]

    - name: Give every host the results as verify_proof # noqa: run-once[task]
      ansible.builtin.set_fact:
        verify_proof: "{{ __verify_outcome }}"
      run_once: true
      when: __verify_stage != 'switched'
