---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes install.yml.
- name: Make MPICH the stack's MPI
  rankzero.stack.join_roles:
    role: mpich
  any_errors_fatal: true
  register: __mpich_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __mpich_joined.roles }}"
  when: __mpich_joined.is_last
  tags: always
