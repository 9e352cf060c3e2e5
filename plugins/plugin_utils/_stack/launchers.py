"""The package that stands between the user and the MPI's launcher. Its code is in roles/cluster/files/launcher.

A launcher starts `rank` from the same path on every host, so the package is named by its text alone. It needs no
build, and a lock file does not pin it.
"""

from __future__ import annotations

import functools

from ...module_utils._base import digests
from ...module_utils._model.layout import MPI_PACKAGE
from .._components.base import Mpi
from .._sources import bundled_sources
from .shell_environment import HEADER

CURRENT = "RANKZERO_CURRENT"  # the link to the generation; a trial has its own
# The distribution's Python, whatever environment the user is in.
_START = f"#!/usr/bin/python3 -IBS\n{HEADER}import os, sys\n\n"


@functools.cache
def package_files() -> dict[str, str]:
    found = bundled_sources.texts("roles/cluster/files/launcher")
    for script, module in (("rank", "rank"), ("srun-task", "srun")):
        found[script] = _script("os.path.dirname(__file__)", module)
    return found


def package_path(prefix: str) -> str:
    return f"{prefix}/pkgs/launcher-{digests.key(package_files())}"


def for_srun(prefix: str) -> dict[str, str]:
    """Variables that srun takes for options."""
    return {"SLURM_TASK_PROLOG": f"{package_path(prefix)}/srun-task", "SLURM_KILL_BAD_EXIT": "1"}


def scripts(mpi: Mpi, prefix: str, home: str, mixed: bool) -> dict[str, str]:
    """By their names in the generation. With `mixed`, only the path through `current` is the same on all members."""
    home_code = f"os.environ.get({CURRENT!r}, '{prefix}/current') + '/{MPI_PACKAGE}'" if mixed else repr(home)
    package_code = repr(package_path(prefix))
    return {
        f"mpi/bin/{name}": _script(package_code, "mpiexec", f"{mpi.family!r}, {home_code}, {name!r}, {mpi.soname!r}")
        for name in mpi.launchers
    }


def _script(package_code: str, module: str, arguments_code: str = "") -> str:
    call = f"from rankzero_launch import {module}\n\n{module}.main({arguments_code})\n"
    return f"{_START}sys.path.insert(0, {package_code})\n{call}"
