---
argument_specs:
  main:
    short_description: Installs MPICH
    description:
      - Makes libmpi.so and libmpi.so.12 resolve to MPICH.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    options:
      rankzero_mpich_source:
        type: raw
        description: >-
          Either wheel, for MPICH 5.0.2 from its wheel; distribution, for Debian's or Ubuntu's package; or source, to
          compile it. The other variables of this role are for source.
        default: wheel
      rankzero_mpich_version:
        type: raw
        description: The release to compile.
        default: 4.3.2
      rankzero_mpich_sha256:
        type: raw
        description: The SHA-256 of its archive, for a release that the collection does not know.
      rankzero_mpich_device:
        type: raw
        description: One of ch4:ofi, ch4:ucx, ch3:nemesis and ch3:sock.
        default: "ch4:ofi"
      rankzero_mpich_libfabric:
        type: raw
        description: >-
          The folder of the libfabric for ch4:ofi, such as /opt/amazon/efa for EFA. By default, MPICH's own copy.
      rankzero_mpich_ucx:
        type: raw
        description: The folder of the UCX for ch4:ucx. By default, MPICH's own copy.
      rankzero_mpich_slurm:
        type: raw
        description: >-
          The folder of Slurm's headers and library, such as /usr, so that mpiexec reads every form of node list. srun
          needs no such build.
      rankzero_mpich_cuda:
        type: raw
        description: Accept GPU memory. It is compiled with the toolkit that the plan chooses.
        default: false
      rankzero_mpich_configure:
        type: raw
        description: More arguments for configure, as a list or one string. They come last, and so win.
    examples: |
      - name: Switch to MPICH
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_mpich_source: wheel
        roles:
          - rankzero.stack.mpich
