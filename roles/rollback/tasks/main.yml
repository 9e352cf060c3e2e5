---
- name: Activate the previous generation
  ansible.builtin.import_role:
    name: rankzero.stack.members
  vars:
    members_roll_back: true
