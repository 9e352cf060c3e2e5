---
- name: Check the inventory
  ansible.builtin.import_playbook: _fleet.yml

- name: List or empty each host's quarantine
  hosts: "{{ rankzero_group | default('mpi_cluster') }}"
  gather_facts: false
  roles:
    - rankzero.stack.quarantine
