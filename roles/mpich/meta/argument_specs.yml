---
argument_specs:
  main:
    short_description: Installs MPICH
    description:
      - Makes libmpi.so and libmpi.so.12 resolve to MPICH, and sets up the hostfile and ssh trust.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    options:
      rankzero_mpi:
        type: raw
        description: The MPI to install.
        default: mpich
      rankzero_mpich_source:
        type: raw
        description: Either wheel, for MPICH 5.0.2 from its wheel, or distribution, for Debian's or Ubuntu's package.
        default: wheel
