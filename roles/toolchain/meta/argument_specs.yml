---
argument_specs:
  main:
    short_description: Puts ccache and a faster linker behind the job user's compilers
    description:
      - cc, c++, gcc, g++ and, where a host has a CUDA toolkit, nvcc come first in the job user's PATH.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    options:
      rankzero_ccache_size:
        type: raw
        description: The limit of each cache in GiB, also of the one that the stack's own builds use.
        default: 25Gi
      rankzero_linker:
        type: raw
        description: lld, mold, or default for the compiler's own. It is tried before it is used.
        default: lld
    examples: |
      - name: Put ccache and lld behind the compilers
        hosts: mpi_cluster
        gather_facts: false
        vars:
          rankzero_ccache_size: 25
          rankzero_linker: lld
        roles:
          - rankzero.stack.toolchain
