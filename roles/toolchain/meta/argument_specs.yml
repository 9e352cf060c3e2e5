---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
argument_specs:
  main:
    short_description: Puts ccache and a faster linker behind the job user's compilers
    description:
      - cc, c++, gcc, g++ and, where a host has a CUDA toolkit, nvcc come first in the job user's PATH.
      - It keeps the components that are active, as they were set up, and purges nothing without the purge
        role.
    options:
      rankzero_ccache_size:
        type: raw
        description:
          - The limit of each cache in GiB, also of the one that the stack's own builds use.
          - Takes text.
        default: 25Gi
      rankzero_linker:
        type: raw
        description:
          - The linker, or default for the compiler's own. It is tried before it is used.
          - Takes a word, from lld, mold, default.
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
