"""The MPI backend for the stock PyTorch wheel."""

from __future__ import annotations

from .. import wheels
from ..context import BuildContext
from ..recipe import FOR_EXTENSIONS, Recipe


def build(context: BuildContext) -> None:
    wheels.build(context, context.unpack(), {"MPICC": f"{context.package.uses['mpi']}/bin/mpicc"})


RECIPES = {
    "torch_mpi": Recipe(build, revision=2, build_megabytes=200, installed_megabytes=5, tools=FOR_EXTENSIONS),
}
