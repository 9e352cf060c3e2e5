---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes install.yml.
- name: Make the hosts' own MPI the stack's
  rankzero.stack.join_roles:
    role: existing_mpi
  any_errors_fatal: true
  register: __existing_mpi_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __existing_mpi_joined.roles }}"
  when: __existing_mpi_joined.is_last
  tags: always
