"""Judges what the loader has cached, and what it resolves for the stack's files, by what the receipt intends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from typing import Any

from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import within
from ...module_utils._base.phrases import some
from ...module_utils._model.linkage import BuiltFiles, Linkage
from .._components import registry

_MPI_PATTERNS = ("libmpi.so*", "libmpich.so*")
_REMEDY = "Run rankzero.stack.doctor to see why, and rankzero.stack.site to repair it."


def built_files() -> BuiltFiles:
    """Where the files are that link against the MPI or another of the stack's libraries."""
    return {
        "folders": ["mpi", *(each.name for each in registry.ALL if each.library_patterns), "proof"],
        "in_python": {name: piece for each in registry.ALL for name, piece in each.linked_in_python.items()},
        "optional": [piece for mpi in registry.MPIS.values() for piece in mpi.optional_files],
    }


def check_cache(violations: Sequence[Mapping[str, Any]]) -> None:
    """They are those of ldconfig_verify."""
    stale = [each for each in violations if each["soname"] is None]
    # A stale cache explains the rest. Else the MPI comes first: a package has more libraries than the message names.
    found = stale or sorted(violations, key=lambda each: not _matches(_MPI_PATTERNS, each["soname"]))
    if found:
        problem, cause = (some((each[part] for each in found), 3, " ") for part in ("problem", "cause"))
        raise Refusal(problem, cause, found[0]["remedy"])


def check_files(loaded: Mapping[str, Any], unreadable: Mapping[str, str], linkage: Linkage) -> None:
    """`loaded` and `unreadable` are the `files` and the `problems` of linkage_info."""
    for file, cause in unreadable.items():
        raise Refusal(f"The loader cannot read {file}.", cause, _REMEDY)
    for file, libraries in loaded.items():
        for soname, path in libraries.items():
            if problem := _problem(file, soname, path, linkage):
                cause = f"That is what the loader decides in an ssh command, with {linkage['search']}."
                raise Refusal(f"{file} {problem}.", cause, _REMEDY)


def _problem(file: str, soname: str, path: str | None, linkage: Linkage) -> str:
    if path is None:
        return f"needs {soname}, which is not found"
    names = (soname, path.rpartition("/")[2])  # a preloaded library is listed under its path
    homes = linkage["homes"]
    if _matches(_MPI_PATTERNS, *names) and not (within(path, homes["mpi"]) or path == linkage["mpi_library"]):
        return f"loads {soname} from {path}, not from {homes['mpi']}"
    # conda's PyTorch links the libraries of its own environment, and one from source those that the user asked for.
    is_the_users = "/torch/lib/" in file or (linkage["user_env"] and within(path, linkage["user_env"]))
    for component in registry.COMPONENTS.values():
        home = homes.get(component.name)
        if home and _matches(component.library_patterns, *names) and not (within(path, home) or is_the_users):
            return f"loads {soname} from {path}, not from {home}"
    return ""


def _matches(patterns: Sequence[str], *names: str) -> bool:
    return any(fnmatch(name, pattern) for name in names for pattern in patterns)
