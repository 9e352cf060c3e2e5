---
# Instances with an EFA interface keep the Open MPI that AWS's EFA installer brings, which AWS supports there.
rankzero_mpi: existing
rankzero_mpi_prefix: /opt/amazon/openmpi
