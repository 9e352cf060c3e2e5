---
argument_specs:
  main:
    short_description: Put a host back as it was before the stack came
    description: The host's own journal says what to undo, so there is nothing to set.
    options: {}
    examples: |
      - name: Put the hosts back as they were
        hosts: mpi_cluster
        gather_facts: false
        roles:
          - rankzero.stack.restore
