---
# A play over an empty group is skipped and exits 0, which would read as success.
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Refuse an empty mpi_cluster
      ansible.builtin.fail:
        msg: |-
          localhost: There is no host to work on.
            Cause:  The inventory has no group mpi_cluster, or the group is empty.
            Remedy: List the hosts under [mpi_cluster] in a file, and pass that file with -i.
      when: groups['mpi_cluster'] | default([]) | length == 0
      tags: always
