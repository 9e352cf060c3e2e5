---
- name: Check the inventory
  ansible.builtin.import_playbook: _fleet.yml

- name: Take the fleet to a proven MPI cluster
  hosts: "{{ rankzero_group | default('mpi_cluster') }}"
  gather_facts: false
  # Otherwise the other hosts would walk on into the purge after one has failed.
  any_errors_fatal: true
  tasks:
    - name: Inspect, plan, build, prove and switch
      ansible.builtin.import_role:
        name: rankzero.stack.pipeline
        rolespec_validate: false # its first task checks every variable
