---
# Adjacent roles make one run, with one plan and one switch.
- name: Have the conflicting copies purged
  rankzero.stack.join_roles:
    role: purge
  any_errors_fatal: true
  register: __purge_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __purge_joined.roles }}"
  when: __purge_joined.is_last
  tags: always
