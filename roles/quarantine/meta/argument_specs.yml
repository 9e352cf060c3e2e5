---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: List the quarantine, or empty it
    options:
      rankzero_quarantine_empty:
        type: raw
        description:
          - With leftovers, it deletes what a restore set aside or could not put back. With everything, it
            also deletes what was purged, which can then no longer be restored.
          - Takes a word, from nothing, leftovers, everything.
        default: nothing
    examples: |
      - name: List what was purged
        hosts: mpi_cluster
        gather_facts: false
        roles:
          - rankzero.stack.quarantine
