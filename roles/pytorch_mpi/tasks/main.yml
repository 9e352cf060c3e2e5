---
- name: Add the MPI backend for PyTorch to the stack
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: [pytorch_mpi]
    pipeline_purge: false
