---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Put a host back as it was before the stack came
    description: The host's own journal says what to undo.
    options:
      rankzero_prefix:
        type: raw
        description: Which stack to undo. By default the one in /opt/rankzero, or the host's only one.
    examples: |
      - name: Put the hosts back as they were
        hosts: mpi_cluster
        gather_facts: false
        roles:
          - rankzero.stack.restore
