---
- name: Pass over these checks if the switch has made them
  ansible.builtin.meta: end_role
  when: not __verify_is_due

- name: Check the stack's files, the job user's shells and the loader, in one call
  rankzero.stack.stack_info:
    settings: "{{ __verify_settings }}"
    stage: "{{ __verify_stage }}"
    asks_loader: true
  register: __verify_stack
  tags: verify

- name: Check and prove the cluster
  ansible.builtin.import_tasks: cluster.yml
  tags: verify
