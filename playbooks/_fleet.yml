---
# A play over an empty group is skipped and exits 0, which would read as success.
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    __fleet_group: "{{ rankzero_group | default('mpi_cluster') }}"
  tasks:
    - name: Refuse an empty group
      ansible.builtin.fail:
        msg: |-
          localhost: There is no host to work on.
            Cause:  The inventory has no group {{ __fleet_group }}, or the group is empty.
            Remedy: List the hosts under [{{ __fleet_group }}] in a file, and pass that file with -i. For another
                    group, pass -e rankzero_group=NAME.
      when: groups[__fleet_group] | default([]) | length == 0
      tags: always
