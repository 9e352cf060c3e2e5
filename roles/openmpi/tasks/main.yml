---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes install.yml.
- name: Make Open MPI the stack's MPI
  rankzero.stack.join_roles:
    role: openmpi
  any_errors_fatal: true
  register: __openmpi_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __openmpi_joined.roles }}"
  when: __openmpi_joined.is_last
  tags: always
