---
- name: Add the Python environment to the stack
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: [python_env]
    pipeline_purge: false
