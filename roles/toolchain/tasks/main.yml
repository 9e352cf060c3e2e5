---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes install.yml.
- name: Add the toolchain to the stack
  rankzero.stack.join_roles:
    role: toolchain
  any_errors_fatal: true
  register: __toolchain_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __toolchain_joined.roles }}"
  when: __toolchain_joined.is_last
  tags: always
