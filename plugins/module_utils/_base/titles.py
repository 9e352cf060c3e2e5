"""What people call the software that the stack knows by a name in small letters."""

from __future__ import annotations

from collections.abc import Mapping

_TITLES = {
    **{name.lower(): name for name in ("MPICH", "Python", "PyTorch", "Horovod", "CPython", "CUDA", "NCCL", "NumPy")},
    **{name.lower(): name for name in ("TensorFlow", "MXNet", "CMake", "GCC", "MPI")},
    "hpcx": "HPC-X",
    "openmpi": "Open MPI",
    "pytorch_mpi": "the MPI backend of PyTorch",  # its own, in a build from source
}


def title(name: str) -> str:
    return _TITLES.get(name, name)


def named(name: str, version: str) -> str:
    return f"{title(name)} {version}".strip()


def listed(versions: Mapping[str, str]) -> str:
    return ", ".join(named(name, version) for name, version in sorted(versions.items()))
