---
# The hpcx role, on a stand-in for HPC-X: a real Open MPI and UCX in its layout.
scenario:
  name: hpcx
