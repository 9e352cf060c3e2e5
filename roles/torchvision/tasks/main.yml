---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes install.yml.
- name: Add torchvision to the stack
  rankzero.stack.join_roles:
    role: torchvision
  any_errors_fatal: true
  register: __torchvision_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __torchvision_joined.roles }}"
  when: __torchvision_joined.is_last
  tags: always
