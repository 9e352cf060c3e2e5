---
argument_specs:
  main:
    short_description: Takes hosts from inspection to a proven MPI cluster
    description:
      - >-
        Inspects, plans, builds once, installs, proves, purges, activates and checks. The site playbook runs it, and
        so does each component role, whose variables apply here too.
      - >-
        Every type is raw because the collection reads the values itself, as people type them: in capitals, or as one
        string for a list.
    options:
      rankzero_components:
        type: raw
        description: >-
          Any of protobuf, horovod, pytorch_mpi, torchvision, toolchain, and python_env for the frameworks alone. An
          empty list is MPI alone. Without PyTorch among the frameworks, the default has no pytorch_mpi.
        default: [horovod, protobuf, pytorch_mpi]
      rankzero_mpi:
        type: raw
        description: The MPI, which is mpich, hpcx, or existing for the one in rankzero_mpi_prefix.
        default: mpich
      rankzero_mpi_prefix:
        type: raw
        description: The folder, on the hosts, of an existing MPI or of an HPC-X to adopt.
      rankzero_prefix:
        type: raw
        description: >-
          The stack's folder on each host. It has to be new and, unless the run is without root, below folders that
          only root can write. Hosts may share it.
        default: /opt/rankzero
      rankzero_activation:
        type: raw
        description: >-
          Who sees the stack. With system, the loader cache and every user's shells do, and the job user also gets its
          Python. With user, the job user's shells do. With module, only a shell that asks for it does. By default
          system, or module with Slurm.
      rankzero_accelerator:
        type: raw
        description: Either cpu, cuda, or auto for cuda where the hosts have GPUs.
        default: auto
      rankzero_gpu_architectures:
        type: raw
        description: Compute capabilities to compile for, such as 8.0 and 9.0. By default, those of the hosts' GPUs.
      rankzero_cuda_home:
        type: raw
        description: The folder of the CUDA toolkit. By default, the one under /usr/local that fits PyTorch best.
      rankzero_fabric:
        type: raw
        description: Either efa, infiniband or none, to overrule what the hosts show.
        default: auto
      rankzero_manage_packages:
        type: raw
        description: Install missing packages of the distribution. By default, only with system activation.
      rankzero_build_modules:
        type: raw
        description: Environment modules to load for the builds, in order, such as gcc/13.
      rankzero_store:
        type: raw
        description: The controller's folder of sources, wheels, locks, artifacts and build logs.
        default: ~/.cache/rankzero
      rankzero_store_url:
        type: raw
        description: >-
          Where hosts download the store's files by themselves. With s3://bucket/folder, the controller uploads what is
          missing. An http or https address has to serve a copy of the store, and may have a credential.
      rankzero_lock:
        type: raw
        description: A lock file on the controller. The run installs exactly what it pins.
      rankzero_write_lock:
        type: raw
        description: Write rankzero_lock from the variables, and fill the store with all that it pins.
        default: false
      rankzero_offline:
        type: raw
        description: Take the distribution's packages from the store too. It needs rankzero_lock.
        default: false
      rankzero_switch:
        type: raw
        description: With false, the stack is built and proven as a trial, and users keep what they have.
        default: true
      rankzero_mirror:
        type: raw
        description: >-
          A URL, or a folder on the controller, that holds source archives. It is tried before upstream, and may have a
          credential.
      rankzero_build_jobs:
        type: raw
        description: Compilers at once. By default, one for each core and each 2 GiB of memory; for PyTorch, 3 or 8 GiB.
      pipeline_adding:
        type: raw
        description: Set by the component roles. The components to add to those that are active.
      pipeline_purge:
        type: raw
        description: Set by the component roles. Whether this run may purge.
        default: true
    examples: |
      - name: Set up MPI alone
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_components: []
        roles:
          - rankzero.stack.pipeline
