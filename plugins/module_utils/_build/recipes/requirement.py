"""One of the user's own packages. It may be pure Python, and need not use MPI."""

from __future__ import annotations

from .. import wheels
from ..context import BuildContext
from ..recipe import FOR_EXTENSIONS, Recipe


def build(context: BuildContext) -> None:
    mpi = context.package.uses["mpi"]
    wheels.build(context, context.unpack(), {"MPICC": f"{mpi}/bin/mpicc", "MPI_HOME": mpi}, is_ours=False)


RECIPES = {
    "requirement": Recipe(
        build, revision=1, build_megabytes=500, installed_megabytes=50, tools=(*FOR_EXTENSIONS, "cmake")
    ),
}
