---
- name: Run site with its defaults
  ansible.builtin.import_playbook: rankzero.stack.site
