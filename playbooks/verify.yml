---
- name: Check the inventory
  ansible.builtin.import_playbook: _fleet.yml

- name: Check the loader on every host, and prove the cluster
  hosts: "{{ rankzero_group | default('mpi_cluster') }}"
  gather_facts: false
  any_errors_fatal: true
  roles:
    - rankzero.stack.verify
