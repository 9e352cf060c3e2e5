---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Refreshes trust, names and the hostfile, and names the hosts that were lost
    description:
      - Builds, installs and purges nothing. Every host needs an active stack.
      - Of the cluster role's variables it follows rankzero_interface, rankzero_slots, rankzero_port_range,
        rankzero_manage_names, rankzero_manage_ssh and rankzero_rotate_keys.
    options:
      members_roll_back:
        type: bool
        description: Set by the rollback role.
        default: false
    examples: |
      - name: Refresh the cluster after hosts came or went
        hosts: mpi_cluster
        gather_facts: false
        roles:
          - rankzero.stack.members
