---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes install.yml.
- name: Add the MPI backend for PyTorch to the stack
  rankzero.stack.join_roles:
    role: pytorch_mpi
  any_errors_fatal: true
  register: __pytorch_mpi_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __pytorch_mpi_joined.roles }}"
  when: __pytorch_mpi_joined.is_last
  tags: always
