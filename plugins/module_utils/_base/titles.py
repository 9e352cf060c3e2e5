"""What people call the software that is known here by a name in small letters. A component adds its own."""

from __future__ import annotations

TITLES = {
    **{name.lower(): name for name in ("MPICH", "Python", "PyTorch", "CPython", "CUDA", "NCCL", "NumPy")},
    **{name.lower(): name for name in ("TensorFlow", "MXNet", "CMake", "GCC", "MPI")},
    "openmpi": "Open MPI",
}


def title(name: str) -> str:
    return TITLES.get(name, name)


def named(name: str, version: str) -> str:
    return f"{title(name)} {version}".strip()
