---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes install.yml.
- name: Add protobuf to the stack
  rankzero.stack.join_roles:
    role: protobuf
  any_errors_fatal: true
  register: __protobuf_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __protobuf_joined.roles }}"
  when: __protobuf_joined.is_last
  tags: always
