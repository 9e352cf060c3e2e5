"""The extensions that compile as they are: the backend, torchvision, and the user's requirements."""

from __future__ import annotations

from .. import wheels
from ..context import BuildContext


def torch_mpi(context: BuildContext) -> None:
    wheels.build(context, context.unpack(), {"MPICC": f"{context.package.uses['mpi']}/bin/mpicc"})


def torchvision(context: BuildContext) -> None:
    unwanted = {f"TORCHVISION_USE_{name}": "0" for name in ("WEBP", "NVJPEG", "FFMPEG", "VIDEO_CODEC")}
    settings = {"BUILD_VERSION": context.package.version, "FORCE_CUDA": str(int("cuda" in context.package.options))}
    wheels.build(context, context.unpack(), {**settings, "CFLAGS": "-g0", **unwanted})


def requirement(context: BuildContext) -> None:
    """One of the user's packages. It may be pure Python, and need not use MPI."""
    mpi = context.package.uses["mpi"]
    wheels.build(context, context.unpack(), {"MPICC": f"{mpi}/bin/mpicc", "MPI_HOME": mpi}, is_ours=False)
