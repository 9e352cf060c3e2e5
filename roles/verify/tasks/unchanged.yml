---
- name: Pass over these checks if the switch has made them
  ansible.builtin.meta: end_role
  when: not __verify_is_due

- name: Check and prove
  ansible.builtin.import_tasks: checks.yml
  tags: verify
