---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Deletes old generations, and the packages that only they need
    description: The active, the previous and the tried generation stay. So does one that a process on any
      host uses, and one with files that were added by hand.
    options:
      rankzero_prune_keep:
        type: raw
        description:
          - More generations to keep, by name or folder, such as those that queued jobs have pinned.
          - Takes a list.
    examples: |
      - name: Delete the generations that nothing uses
        hosts: mpi_cluster
        gather_facts: false
        roles:
          - rankzero.stack.prune
