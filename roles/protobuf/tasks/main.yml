---
- name: Add protobuf to the stack
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: [protobuf]
    pipeline_purge: false
