---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Returns to the previous generation
    description: Builds and transfers nothing, and leaves running jobs alone. A second run changes nothing.
    options:
      rankzero_prefix:
        type: raw
        description: The stack's folder on each host.
        default: /opt/rankzero
    examples: |
      - name: Return to the previous generation
        hosts: mpi_cluster
        gather_facts: false
        roles:
          - rankzero.stack.rollback
