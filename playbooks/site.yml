---
- name: Check the inventory
  ansible.builtin.import_playbook: _fleet.yml

- name: Take the fleet to a proven MPI cluster
  hosts: "{{ rankzero_group | default('mpi_cluster') }}"
  gather_facts: false
  # Otherwise the other hosts would walk on into the purge after one has failed.
  any_errors_fatal: true
  roles:
    - rankzero.stack.pipeline
