---
argument_specs:
  main:
    short_description: Installs the torchvision that matches PyTorch
    description:
      - Takes the wheel if one was built for that very PyTorch, and compiles it otherwise.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    options:
      rankzero_torchvision_version:
        type: raw
        description: By default, the release that goes with the PyTorch release.
      rankzero_torchvision_sha256:
        type: raw
        description: The source archive's checksum, for a version that the collection does not know.
    examples: |
      - name: Add the torchvision that fits PyTorch
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_pytorch_version: "2.6.0"
        roles:
          - rankzero.stack.torchvision
