---
argument_specs:
  main:
    short_description: Gives stock PyTorch an MPI backend
    description:
      - Afterwards an unchanged script can call init_process_group with mpi. It needs PyTorch 2.5 or later.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    options:
      rankzero_pytorch_mpi_method:
        type: raw
        description: With extension, the torch_mpi package is compiled against the installed wheel.
        default: extension
