---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Installs MPICH
    description:
      - Makes libmpi.so and libmpi.so.12 resolve to MPICH.
      - It keeps the components that are active, as they were set up, and purges nothing without the purge
        role.
    options:
      rankzero_mpich_source:
        type: raw
        description:
          - The wheel of MPICH 5.0.2, Debian's or Ubuntu's package, or a build from source. The other variables
            of this role are for source.
          - Takes a word, from wheel, distribution, source.
        default: wheel
      rankzero_mpich_version:
        type: raw
        description:
          - The release to compile.
          - Takes text.
        default: 4.3.2
      rankzero_mpich_sha256:
        type: raw
        description:
          - The SHA-256 of its archive, for a release that the collection does not know.
          - Takes text.
      rankzero_mpich_device:
        type: raw
        description:
          - MPICH's device.
          - Takes a word, from ch4:ofi, ch4:ucx, ch3:nemesis, ch3:sock.
        default: ch4:ofi
      rankzero_mpich_libfabric:
        type: raw
        description:
          - The folder of the libfabric for ch4:ofi, such as /opt/amazon/efa for EFA. By default, MPICH's own
            copy.
          - Takes text.
      rankzero_mpich_ucx:
        type: raw
        description:
          - The folder of the UCX for ch4:ucx. By default, MPICH's own copy.
          - Takes text.
      rankzero_mpich_slurm:
        type: raw
        description:
          - The folder of Slurm's headers and library, such as /usr, so that mpiexec reads every form of node
            list. srun needs no such build.
          - Takes text.
      rankzero_mpich_cuda:
        type: raw
        description:
          - Accept GPU memory. It is compiled with the toolkit that the plan chooses.
          - Takes a boolean.
        default: false
      rankzero_mpich_configure:
        type: raw
        description:
          - More arguments for configure, as a list or one string. They come last, and so win.
          - Takes text.
    examples: |
      - name: Switch to MPICH
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_mpich_source: wheel
        roles:
          - rankzero.stack.mpich
