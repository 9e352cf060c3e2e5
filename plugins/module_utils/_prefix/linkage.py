"""Compares what the loader has cached, and what it resolves for the stack's files, with what the receipt intends."""

from __future__ import annotations

import os
from collections.abc import Mapping
from fnmatch import fnmatch

from .._base.errors import Refusal
from .._base.paths import escape, within
from .._base.phrases import some
from .._loader import rules, trace
from .._model.receipt import Receipt
from .._system import elf
from . import trees

_FAMILIES = {"mpi": ("libmpi.so*", "libmpich.so*"), "protobuf": ("libprotobuf*.so*", "libprotoc.so*")}
# Where the files are that link against MPI or protobuf.
_BUILT = ("mpi", "protobuf", "proof")
_BUILT_IN_PYTHON = ("/horovod/", "/torch_mpi/")
_BUILT_PYTORCH = "/torch/lib/libtorch_"
# Network plugins load only where their hardware's libraries are installed, and HPC-X has many more of the kind.
_OPTIONAL = ("/lib/mpich/", "/hpcx/")


def mpi_library(active: Receipt) -> str:
    """An adopted one, and the distribution's, lie outside the stack."""
    return str(active["mpi"]["library"] or os.path.realpath(f"{active['folders']['mpi']}/lib/libmpi.so"))


def check_cache(active: Receipt) -> None:
    present = {soname: os.path.realpath(active["libraries"][soname]) for soname in active["cached"]}
    found = rules.check(active["banned"]["sonames"], present, active["banned"]["paths"], fresh=True)
    if found := [each for each in found if each.soname is None] or found:  # a stale cache explains the rest
        # One package can bring more libraries than the message names, so the MPI's own come first.
        found.sort(key=lambda each: not any(fnmatch(each.soname or "", glob) for glob in _FAMILIES["mpi"]))
        problem = some((each.problem for each in found), 3, " ")
        raise Refusal(problem, some((each.cause for each in found), 3, " "), found[0].remedy)


def check_files(active: Receipt, environment: Mapping[str, str]) -> None:
    """`environment` is that of the ranks."""
    search = {name: environment[name] for name in ("LD_LIBRARY_PATH", "LD_PRELOAD") if name in environment}
    for file in _built_files(active):
        for soname, path in trace.libraries(file, search, active["user"]).items():
            if problem := _problem(file, soname, path, active):
                raise Refusal(
                    escape(f"{file} {problem}."),
                    f"That is what the loader decides in an ssh command, with {search}.",
                    "Run rankzero.stack.doctor to see why, and rankzero.stack.site to repair it.",
                )


def _problem(file: str, soname: str, path: str | None, active: Receipt) -> str:
    if path is None:
        return f"needs {soname}, which is not found"
    name = path.rpartition("/")[2]  # a preloaded library is listed under its path
    for family, patterns in _FAMILIES.items():
        if family in active["folders"] and any(fnmatch(each, glob) for glob in patterns for each in (soname, name)):
            # The loader reports real paths, and the prefix may lie behind a link.
            home = os.path.realpath(active["folders"][family])
            # conda's PyTorch links the protobuf of its own environment.
            own_python = family == "protobuf" and active["own_python"].get("path")
            is_the_users = own_python and within(path, os.path.realpath(own_python))
            # PyTorch has its own protobuf inside, unless the user has asked for the system's.
            is_the_users = is_the_users or (family == "protobuf" and _BUILT_PYTORCH in file)
            if not (is_the_users or within(path, home) or path == mpi_library(active)):
                return f"loads {soname} from {path}, not from {home}"
    return ""


def _built_files(active: Receipt) -> list[str]:
    folders, parts = active["folders"], [*_BUILT_IN_PYTHON, *[_BUILT_PYTORCH] * ("pytorch_mpi" in active["versions"])]
    in_python = trees.files(folders["python"]) if "python" in folders else []
    files = [file for name in _BUILT if name in folders for file in trees.files(folders[name])]
    files += [file for file in in_python if any(part in file for part in parts)]
    prefix = len(folders["mpi"].rpartition("/")[0])
    wanted = (file for file in files if not any(part in file[prefix:] for part in _OPTIONAL))
    return [file for file in wanted if not os.path.islink(file) and (read := elf.read(file)) and read.needed]
