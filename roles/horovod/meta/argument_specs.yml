---
argument_specs:
  main:
    short_description: Compiles Horovod against the stack's MPI and frameworks
    description:
      - Horovod 0.28.1, without Gloo. The variables of python_env choose the frameworks.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    examples: |
      - name: Add Horovod for PyTorch
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_frameworks: [pytorch]
        roles:
          - rankzero.stack.horovod
