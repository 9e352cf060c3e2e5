"""Compares what the loader resolves for the stack's files with what the receipt intends."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatch
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.paths import within

_FAMILIES = {"mpi": ("libmpi.so*", "libmpich.so*"), "protobuf": ("libprotobuf*.so*", "libprotoc.so*")}


def wrong_links(files: Mapping[str, Mapping[str, str | None] | None], stack: Mapping[str, Any]) -> list[str]:
    """`files` is the result of linkage_info and `stack` that of stack_info. One message for each soname."""
    found = {}
    for file, libraries in files.items():
        for soname, path in (libraries or {file: None}).items():
            if problem := _problem(soname, path, stack):
                refusal = Refusal(
                    f"{file} {problem}.",
                    f"That is what the loader decides in an ssh command, with {stack['loader_environment']}.",
                    "Run rankzero.stack.doctor to see why, and rankzero.stack.site to repair it.",
                    stack["member"],
                )
                found[soname] = str(refusal)
    return list(found.values())


def _problem(soname: str, path: str | None, stack: Mapping[str, Any]) -> str:
    if path is None:
        return f"needs {soname}, which is not found"
    name = path.rpartition("/")[2]  # a preloaded library is listed under its path
    for family, patterns in _FAMILIES.items():
        home = stack["real_folders"].get(family)
        related = any(fnmatch(each, pattern) for pattern in patterns for each in (soname, name))
        # conda's PyTorch links the protobuf of its own environment.
        is_the_users = family == "protobuf" and any(within(path, each) for each in stack["own_python"])
        if home and related and not is_the_users and not within(path, home) and path != stack["mpi_library"]:
            return f"loads {soname} from {path}, not from {home}"
    return ""
