---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Installs the torchvision that matches PyTorch
    description:
      - Takes the wheel if one was built for that very PyTorch, and compiles it otherwise.
      - It keeps the components that are active, as they were set up, and purges nothing without the purge
        role.
    options:
      rankzero_torchvision_version:
        type: raw
        description:
          - By default, the release that goes with the PyTorch release.
          - Takes text.
      rankzero_torchvision_sha256:
        type: raw
        description:
          - The source archive's checksum, for a version that the collection does not know.
          - Takes text.
    examples: |
      - name: Add the torchvision that fits PyTorch
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_pytorch_version: "2.6.0"
        roles:
          - rankzero.stack.torchvision
