---
- name: Add Horovod to the stack
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: [horovod]
    pipeline_purge: false
