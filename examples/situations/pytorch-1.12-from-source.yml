---
# PyTorch 1.12.1 with a CUDA-aware MPI, and torchvision to match, in a new conda environment. It needs GCC 11 or older.
rankzero_components: [pytorch_mpi, torchvision]
rankzero_pytorch_version: "1.12.1"
rankzero_pytorch_force_cuda_aware: true
rankzero_conda_env: train
rankzero_python_version: "3.9"
rankzero_mpich_source: source
rankzero_mpich_cuda: true
rankzero_cuda_home: /usr/local/cuda-11.6
rankzero_cudnn_include: /usr/local/cuda-11.6/include
rankzero_cudnn_lib: /usr/local/cuda-11.6/lib64
