---
# Horovod for the PyTorch in a conda environment whose own MPI is too old. It is built against the stack's MPICH.
rankzero_components: [horovod]
rankzero_python_env: /home/ubuntu/miniconda3/envs/train
