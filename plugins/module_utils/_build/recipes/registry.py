"""Every recipe. Raise `revision` whenever a recipe's result changes: it is part of the artifact's key."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..context import BuildContext
from . import adopted, cpython, extensions, horovod, mpich, proof, protobuf, pytorch, toolchain


@dataclass(frozen=True)
class Recipe:
    build: Callable[[BuildContext], None]
    revision: int
    tools: tuple[str, ...]  # what the builder needs; see host/platforms.py
    runtime: tuple[str, ...]  # what every host needs
    build_megabytes: int
    installed_megabytes: int


_EXTENSION = ("make", "patchelf", "python-headers")
RECIPES = {
    "mpich-wheel": Recipe(mpich.from_wheel, 1, ("patchelf",), (), 100, 50),
    "mpich-distribution": Recipe(mpich.from_distribution, 1, (), ("mpich",), 1, 1),
    "mpich-source": Recipe(mpich.from_source, 1, ("make", "patchelf", "perl"), (), 2000, 150),
    "hpcx": Recipe(adopted.hpc_x, 2, (), ("numa",), 4000, 2000),
    "existing": Recipe(adopted.existing, 3, (), (), 1, 1),
    "protobuf": Recipe(protobuf.with_cmake, 1, ("make", "cmake", "patchelf"), ("zlib",), 500, 80),
    "protobuf-autotools": Recipe(protobuf.with_autotools, 1, ("make", "patchelf"), ("zlib",), 300, 40),
    "abseil-source": Recipe(protobuf.abseil_source, 1, (), (), 40, 15),
    "cpython": Recipe(cpython.build, 1, ("make",), ("python-libraries",), 700, 200),
    "toolchain": Recipe(toolchain.build, 2, (), ("ccache",), 1, 1),
    "proof": Recipe(proof.build, 2, (), (), 1, 1),
    "pytorch": Recipe(pytorch.wheel, 1, _EXTENSION, ("numa",), 10000, 1500),
    "pytorch-cuda": Recipe(pytorch.wheel, 1, _EXTENSION, ("numa",), 30000, 5000),
    "pytorch-editable": Recipe(pytorch.editable, 1, _EXTENSION, ("numa",), 1, 1),
    "horovod": Recipe(horovod.build, 3, (*_EXTENSION, "cmake"), (), 300, 10),
    "torch_mpi": Recipe(extensions.torch_mpi, 2, _EXTENSION, (), 200, 5),
    "torchvision": Recipe(extensions.torchvision, 2, _EXTENSION, ("image-libraries",), 500, 20),
    "requirement": Recipe(extensions.requirement, 1, (*_EXTENSION, "cmake"), (), 500, 50),
}
