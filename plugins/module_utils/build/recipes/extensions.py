"""The extensions that compile as they are: the backend, torchvision, and the user's requirements."""

from __future__ import annotations

from .. import wheels
from ..workshop import Workshop


def torch_mpi(shop: Workshop) -> None:
    wheels.build(shop, shop.unpack(), {"MPICC": f"{shop.package.uses['mpi']}/bin/mpicc"})


def torchvision(shop: Workshop) -> None:
    unwanted = {f"TORCHVISION_USE_{name}": "0" for name in ("WEBP", "NVJPEG", "FFMPEG", "VIDEO_CODEC")}
    settings = {"BUILD_VERSION": shop.package.version, "FORCE_CUDA": str(int("cuda" in shop.package.options))}
    wheels.build(shop, shop.unpack(), {**settings, "CFLAGS": "-g0", **unwanted})


def requirement(shop: Workshop) -> None:
    """One of the user's packages. It may be pure Python, and need not use MPI."""
    mpi = shop.package.uses["mpi"]
    wheels.build(shop, shop.unpack(), {"MPICC": f"{mpi}/bin/mpicc", "MPI_HOME": mpi}, is_ours=False)
