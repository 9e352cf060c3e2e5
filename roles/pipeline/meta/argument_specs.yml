---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Takes hosts from inspection to a proven MPI cluster
    description:
      - Inspects, plans, builds once, installs, proves, purges, activates and checks. The site playbook runs
        it, and so does each component role, whose variables apply here too.
    options:
      rankzero_components:
        type: raw
        description:
          - What to install beside the MPI. An empty list is MPI alone, and python_env is the frameworks alone.
            By default protobuf, horovod and, with PyTorch among the frameworks, pytorch_mpi.
          - Takes a list, from protobuf, python_env, horovod, pytorch_mpi, torchvision, toolchain.
      rankzero_mpi:
        type: raw
        description:
          - The MPI. With existing, it is the one in rankzero_mpi_prefix.
          - Takes a word, from mpich, openmpi, hpcx, existing.
        default: mpich
      rankzero_mpi_prefix:
        type: raw
        description:
          - The folder, on the hosts, of an existing MPI or of an HPC-X to adopt.
          - Takes text.
      rankzero_prefix:
        type: raw
        description:
          - The stack's folder on each host. It has to be new and, unless the run is without root, below folders
            that only root can write. Hosts may share it.
          - Takes text.
        default: /opt/rankzero
      rankzero_group:
        type: raw
        description:
          - The inventory's group that the collection's playbooks act on. Pass it with -e.
          - Takes text.
        default: mpi_cluster
      rankzero_activation:
        type: raw
        description:
          - Who sees the stack. With system, the loader cache and every user's shells do, and the job user
            also gets its Python. With user, the job user's shells do. With module, only a shell that asks
            for it does. By default system, or module with Slurm.
          - Takes a word, from system, user, module.
      rankzero_accelerator:
        type: raw
        description:
          - What the stack is built for. With auto, that is cuda where the hosts have GPUs.
          - Takes a word, from auto, cpu, cuda.
        default: auto
      rankzero_gpu_architectures:
        type: raw
        description:
          - Compute capabilities to compile for, such as 8.0 and 9.0. By default, those of the hosts' GPUs.
          - Takes a list.
      rankzero_cuda_home:
        type: raw
        description:
          - The folder of the CUDA toolkit. By default, the one under /usr/local or /opt/pytorch that fits
            PyTorch best.
          - Takes text.
      rankzero_fabric:
        type: raw
        description:
          - Overrules the fabric that the hosts show. RoCE is used only if it is named here.
          - Takes a word, from auto, efa, infiniband, roce, none.
        default: auto
      rankzero_manage_packages:
        type: raw
        description:
          - Install missing packages of the distribution. By default, only with system activation.
          - Takes a boolean.
      rankzero_build_modules:
        type: raw
        description:
          - Environment modules to load for the builds, in order, such as gcc/13.
          - Takes a list.
      rankzero_build_jobs:
        type: raw
        description:
          - Compilers at once. By default, one for each core and each 2 GiB of memory; for PyTorch, 3 or 8
            GiB.
          - Takes a number.
      rankzero_store:
        type: raw
        description:
          - The controller's folder of sources, wheels, locks, artifacts and build logs.
          - Takes text.
        default: ~/.cache/rankzero
      rankzero_store_url:
        type: raw
        description:
          - Where hosts download the store's files by themselves. With s3://bucket/folder, the controller uploads
            what is missing. An http or https address has to serve a copy of the store, and may have a credential.
          - Takes text.
      rankzero_mirror:
        type: raw
        description:
          - A URL, or a folder on the controller, that holds source archives. It is tried before upstream,
            and may have a credential.
          - Takes text.
      rankzero_lock:
        type: raw
        description:
          - A lock file on the controller. The run installs exactly what it pins.
          - Takes text.
      rankzero_write_lock:
        type: raw
        description:
          - Write rankzero_lock from the variables, and fill the store with all that it pins.
          - Takes a boolean.
        default: false
      rankzero_offline:
        type: raw
        description:
          - Take the distribution's packages from the store too. It needs rankzero_lock.
          - Takes a boolean.
        default: false
      rankzero_switch:
        type: raw
        description:
          - With false, the stack is built and proven as a trial, and users keep what they have.
          - Takes a boolean.
        default: true
      rankzero_before_switch:
        type: raw
        description:
          - A file of your own tasks on the controller. They run on every host when a switch is due, before
            its proof.
          - Takes text.
      rankzero_after_switch:
        type: raw
        description:
          - The same for the time after the switch. They also run if it has failed; pipeline_switched tells.
          - Takes text.
      pipeline_roles:
        type: list
        elements: dict
        description: Set by the component roles. The adjacent ones that make this run.
        default: []
    examples: |
      - name: Set up MPI alone
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_components: []
        roles:
          - rankzero.stack.pipeline
