---
argument_specs:
  main:
    short_description: Takes hosts from inspection to a proven MPI cluster
    description:
      - >-
        Inspects, plans, builds once, installs, purges, activates, verifies and proves. The site playbook runs it, and
        so does each component role, whose variables apply here too.
      - >-
        Every type is raw because the collection reads the values itself, as people type them: in capitals, or as one
        string for a list.
    options:
      rankzero_components:
        type: raw
        description: >-
          Any of protobuf, horovod, pytorch_mpi, torchvision, and python_env for PyTorch alone. An empty list is MPI
          alone.
        default: [horovod, protobuf, pytorch_mpi]
      rankzero_user:
        type: raw
        description: Who runs jobs. By default, the connecting user.
      rankzero_prefix:
        type: raw
        description: >-
          The stack's folder on each host. It has to be new, on a local disk, and below folders that only root can
          write.
        default: /opt/rankzero
      rankzero_activation:
        type: raw
        description: >-
          Who sees the stack. With system, the loader cache and every user's shells do; the stack's Python is for the
          job user only.
        default: system
      rankzero_store:
        type: raw
        description: The controller's folder of sources, wheels, locks, artifacts and build logs.
        default: ~/.cache/rankzero
      rankzero_mirror:
        type: raw
        description: A URL, or a folder on the controller, that holds source archives. It is tried before upstream.
      rankzero_interface:
        type: raw
        description: The network interface by which the hosts reach each other. By default, that of the default route.
      rankzero_slots:
        type: raw
        description: This host's ranks in the hostfile. By default, its GPUs, or else its cores.
      rankzero_build_jobs:
        type: raw
        description: Compilers at once. By default, one for each core and each 2 GiB of memory.
      pipeline_adding:
        type: raw
        description: Set by the component roles. The components to add to those that are active.
      pipeline_purge:
        type: raw
        description: Set by the component roles. Whether this run may purge.
        default: true
