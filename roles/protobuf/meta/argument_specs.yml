---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Builds protobuf with -fPIC
    description:
      - Shared and static libraries and protoc, from one compilation of checksummed source.
      - It keeps the components that are active, as they were set up, and purges nothing without the purge
        role.
    options:
      rankzero_protobuf_version:
        type: raw
        description:
          - A release from 3.5 on. Checksums are known for 3.5.1, 3.20.3, 3.21.12 and 25.3.
          - Takes text.
        default: 3.21.12
      rankzero_protobuf_sha256:
        type: raw
        description:
          - The source archive's checksum, for a version that the collection does not know.
          - Takes text.
      rankzero_protobuf_prefix:
        type: raw
        description:
          - /usr or /usr/local, to have it there as well as in the stack's own folder.
          - Takes text.
    examples: |
      - name: Add protobuf
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_protobuf_version: "3.21.12"
        roles:
          - rankzero.stack.protobuf
