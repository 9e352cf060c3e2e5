---
argument_specs:
  main:
    short_description: List the quarantine, or empty it
    options:
      rankzero_quarantine_empty:
        description:
          - V(leftovers) deletes what a restore set aside or could not put back.
          - V(everything) also deletes what was purged, which can then no longer be restored.
        type: raw
        default: nothing
    examples: |
      - name: List what was purged
        hosts: mpi_cluster
        gather_facts: false
        roles:
          - rankzero.stack.quarantine
