---
- name: Purge what conflicts with the active components
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: []
    pipeline_purge: true
