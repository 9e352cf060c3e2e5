---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Gives PyTorch an MPI backend
    description:
      - Afterwards an unchanged script can call init_process_group with mpi.
      - It keeps the components that are active, as they were set up, and purges nothing without the purge
        role.
    options:
      rankzero_pytorch_mpi_method:
        type: raw
        description:
          - With extension, the torch_mpi package is compiled against the stock wheel. With source, PyTorch
            itself is built with its own MPI backend, as it always is before 2.5.
          - Takes a word, from extension, source.
        default: extension
      rankzero_pytorch_source:
        type: raw
        description:
          - A release archive (a file on the controller, or a URL), git+URL@REF, or a tree on the controller.
            By default, the tag of rankzero_pytorch_version in PyTorch's own repository.
          - Takes text.
      rankzero_pytorch_sha256:
        type: raw
        description:
          - The checksum of that archive. A URL needs one.
          - Takes text.
      rankzero_pytorch_editable:
        type: raw
        description:
          - The job user's tree on the only host, which is built in place and installed as editable.
          - Takes text.
      rankzero_pytorch_system_libs:
        type: raw
        description:
          - Build against the libraries that you have installed on every host, in place of the submodules.
          - Takes a boolean.
        default: false
      rankzero_pytorch_build_variables:
        type: raw
        description:
          - Environment variables for PyTorch's build, such as USE_GLOO, BLAS or CXXFLAGS.
          - Takes a mapping.
      rankzero_pytorch_force_cuda_aware:
        type: raw
        description:
          - Edit PyTorch to hand GPU tensors to any MPI, after a probe has shown that this one accepts them.
          - Takes a boolean.
        default: false
      rankzero_cudnn_include:
        type: raw
        description:
          - The folder of cudnn.h on every host. By default, PyTorch's build looks for it.
          - Takes text.
      rankzero_cudnn_lib:
        type: raw
        description:
          - The folder of libcudnn.so on every host.
          - Takes text.
    examples: |
      - name: Give the stock PyTorch an MPI backend
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_pytorch_mpi_method: extension
        roles:
          - rankzero.stack.pytorch_mpi
