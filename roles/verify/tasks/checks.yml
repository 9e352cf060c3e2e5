---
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

- name: Check and prove the cluster
  ansible.builtin.import_tasks: cluster.yml
