---
- name: Make a cluster on Open MPI
  ansible.builtin.import_playbook: rankzero.stack.site
  vars:
    rankzero_group: trainers
    rankzero_mpi: openmpi
    rankzero_components: []

- name: Refresh its members
  ansible.builtin.import_playbook: rankzero.stack.members
  vars:
    rankzero_group: trainers
  when: not ansible_check_mode
