---
- name: Check the variables and sudo with the cluster's job user # noqa: var-naming[no-role-prefix]
  rankzero.stack.settings:
    remember: "{{ pipeline_adding is not none }}"
    follow_lock: true
    newcomer: "{{ __verify_access }}"
  become: true
  any_errors_fatal: true
  register: __verify_access
