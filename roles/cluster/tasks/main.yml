---
# Adjacent roles make one run, with one plan and one switch. The pipeline includes prepare.yml.
- name: Have the job user, names, hostfile, limits and ssh trust brought up to date
  rankzero.stack.join_roles:
    role: cluster
  any_errors_fatal: true
  register: __cluster_joined
  tags: always

- name: Plan, install and switch, if this is the last of the adjacent roles
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_roles: "{{ __cluster_joined.roles }}"
  when: __cluster_joined.is_last
  tags: always
