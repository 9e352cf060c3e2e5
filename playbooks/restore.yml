---
- name: Check the inventory
  ansible.builtin.import_playbook: _fleet.yml

- name: Put each host back as it was
  hosts: "{{ rankzero_group | default('mpi_cluster') }}"
  gather_facts: false
  roles:
    - rankzero.stack.restore
