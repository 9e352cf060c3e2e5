---
argument_specs:
  main:
    short_description: Makes a Python environment with a pinned PyTorch
    description:
      - Wheels are downloaded on the controller, locked by digest, and installed offline on each host.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    options:
      rankzero_pytorch_version:
        type: raw
        description: The PyTorch release, 1.13 or later.
        default: 2.13.0
      rankzero_pytorch_index_url:
        type: raw
        description: >-
          An index with PyTorch's own builds, for torch and torchvision only. By default, its CPU index for hosts
          without a GPU.
      rankzero_python_version:
        type: raw
        description: >-
          A series such as 3.12, or an exact release, which is compiled. By default, the distribution's if it fits
          PyTorch.
      rankzero_python_sha256:
        type: raw
        description: The checksum of CPython's source archive, for a release that the collection does not know.
