---
- name: Check the inventory
  ansible.builtin.import_playbook: _fleet.yml

- name: Refresh trust, names and the hostfile
  hosts: "{{ rankzero_group | default('mpi_cluster') }}"
  gather_facts: false
  any_errors_fatal: true
  roles:
    - rankzero.stack.members
