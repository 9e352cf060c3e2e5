---
- name: Add the toolchain to the stack
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: [toolchain]
    pipeline_purge: false
