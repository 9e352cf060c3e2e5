---
- name: Check the inventory
  ansible.builtin.import_playbook: _fleet.yml

- name: Delete the generations that nothing uses
  hosts: "{{ rankzero_group | default('mpi_cluster') }}"
  gather_facts: false
  any_errors_fatal: true
  roles:
    - rankzero.stack.prune
