---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Installs or adopts HPC-X
    description:
      - Without a version, a source or rankzero_mpi_prefix, it adopts /opt/hpcx, or else takes the newest known
        archive.
      - It keeps the components that are active, as they were set up, and purges nothing without the purge
        role.
    options:
      rankzero_hpcx_version:
        type: raw
        description:
          - A version whose archive and checksum the collection knows.
          - Takes text.
      rankzero_hpcx_source:
        type: raw
        description:
          - The URL of an archive, or an archive on the controller.
          - Takes text.
      rankzero_hpcx_sha256:
        type: raw
        description:
          - The SHA-256 of that archive. A URL needs it, unless it is one of the known ones.
          - Takes text.
      rankzero_hpcx_accept_license:
        type: raw
        description:
          - Whether you accept NVIDIA's licence. Nothing is downloaded without it.
          - Takes a boolean.
        default: false
      rankzero_hpcx_openmpi:
        type: raw
        description:
          - The Open MPI, where HPC-X holds both. By default, the one that its ompi link names.
          - Takes a word, from 4, 5.
    examples: |
      - name: Switch to HPC-X
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_hpcx_accept_license: true
        roles:
          - rankzero.stack.hpcx
