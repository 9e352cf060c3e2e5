---
- name: Add torchvision to the stack
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: [torchvision]
    pipeline_purge: false
