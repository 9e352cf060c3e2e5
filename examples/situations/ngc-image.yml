---
# Horovod in an NGC image, with the HPC-X in /opt/hpcx. In a Dockerfile, also set rankzero_gpu_architectures.
rankzero_mpi: hpcx
rankzero_components: [horovod]
