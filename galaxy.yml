---
namespace: rankzero
name: stack
version: 0.2.0
readme: README.md
authors:
  - The Rankzero authors
description: Takes a fleet of Linux hosts, however polluted, to a proven MPI training cluster.
license:
  - GPL-3.0-or-later
  - Apache-2.0
tags: [linux, infrastructure, mpi, hpc, horovod, pytorch]
repository: ""
build_ignore:
  - .*
  - "*.tar.gz"
  - "*.egg-info"
  - "*/.*"
  - Makefile
  - benchmarks
  - lab
  - molecule
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - torch_mpi/build
  - torch_mpi/tests
