---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Compiles Horovod against the stack's MPI and frameworks
    description:
      - Horovod 0.28.1, without Gloo. The variables of python_env choose the frameworks.
      - It keeps the components that are active, as they were set up, and purges nothing without the purge
        role.
    examples: |
      - name: Add Horovod for PyTorch
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_frameworks: [pytorch]
        roles:
          - rankzero.stack.horovod
