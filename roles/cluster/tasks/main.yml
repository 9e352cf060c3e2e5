---
- name: Bring the job user, names, hostfile, limits and ssh trust up to date
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
  vars:
    pipeline_adding: []
    pipeline_purge: false
