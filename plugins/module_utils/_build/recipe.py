"""How one kind of package is built."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .context import BuildContext
from .mpi_runtime import Runtime

FOR_EXTENSIONS = ("make", "patchelf", "python-headers")


@dataclass(frozen=True)
class Recipe:
    build: Callable[[BuildContext], None]
    revision: int  # part of the artifact's key, so raise it whenever the result changes
    build_megabytes: int = 1
    installed_megabytes: int = 1
    # Names from platforms.py, for the distribution's packages that the builder needs, and that every host needs.
    tools: tuple[str, ...] = ()
    runtime: tuple[str, ...] = ()
    compiles: bool = True  # if not, hosts of different distributions share the artifact
    # For an MPI that needs variables: what they are, given its options and the folder of its package.
    mpi_runtime: Callable[[Mapping[str, str], str], Runtime] | None = None
