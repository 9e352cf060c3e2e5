---
- name: Make MPICH the MPI of the active components
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: []
    pipeline_purge: false
    rankzero_mpi: mpich
