---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Adopts the Open MPI or MPICH that the hosts have
    description:
      - Builds the other components against the MPI in rankzero_mpi_prefix, which stays as it is.
    examples: |
      - name: Use AWS's Open MPI
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_mpi_prefix: /opt/amazon/openmpi
        roles:
          - rankzero.stack.existing_mpi
