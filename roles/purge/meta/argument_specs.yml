---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Moves conflicting MPI and protobuf copies to the quarantine
    description:
      - Keeps the components that are active. A host that has no stack yet gets an MPI first, so that it is
        never left without an MPI.
    options:
      rankzero_conflicts:
        type: raw
        description:
          - With purge they go to the quarantine, with shadow they stay installed, and with report the run
            lists them and ends. By default purge, or shadow unless the activation is system.
          - Takes a word, from purge, shadow, report.
      rankzero_purge_keep:
        type: raw
        description:
          - Packages, software, commands and paths that stay. Globs and ~ are allowed.
          - Takes a list.
      rankzero_purge_paths:
        type: raw
        description:
          - Paths that may go although they are another user's, on a network file system, or in /opt/amazon.
          - Takes a list.
      rankzero_purge_dependents:
        type: raw
        description:
          - Whether a copy goes although other packages or programs need it.
          - Takes a boolean.
        default: false
      rankzero_allow_shadowing:
        type: raw
        description:
          - Let HPC-X or an existing MPI come first in the job user's LD_LIBRARY_PATH, although a program that
            stays needs another library of the same name.
          - Takes a boolean.
        default: false
    examples: |
      - name: Purge the conflicts, except one
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_purge_keep: [/opt/vendor/mpi]
        roles:
          - rankzero.stack.purge
