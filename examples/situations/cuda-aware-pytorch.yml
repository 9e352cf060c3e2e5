---
# init_process_group("mpi") on GPU tensors, for the stock PyTorch (2.5 or later) in a conda environment.
rankzero_components: [pytorch_mpi]
rankzero_python_env: /home/ubuntu/miniconda3/envs/train
rankzero_mpich_source: source
rankzero_mpich_cuda: true
