"""Checks that the active stack is whole, and that the job user's shells find it."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from .. import elf, shells
from ..errors import Refusal
from ..paths import within
from . import receipt, trees

_REPAIR = "Run rankzero.stack.site: it puts the stack back from the store."
# Where the files are that link against MPI or protobuf.
_BUILT = ("mpi", "protobuf", "proof")
_BUILT_IN_PYTHON = ("/horovod/", "/torch_mpi/")


def examine(prefix: str) -> dict[str, Any]:
    active = receipt.require(prefix)
    for tree in (active["generation"], *active["folders"].values()):
        if found := trees.damage(tree):
            more = f", and {len(found) - 1} more" if found[1:] else ""
            raise Refusal(f"{found[0]}{more}.", "The stack's files were changed after it was installed.", _REPAIR)
    if os.path.realpath(f"{prefix}/current") != os.path.realpath(active["generation"]):
        raise Refusal(f"{prefix}/current is not {active['generation']}.", "The link was changed or removed.", _REPAIR)
    hostfile = Path(prefix, "hostfile")
    if not hostfile.is_file() or hostfile.read_bytes() != receipt.hostfile(active["members"]).encode():
        remedy = "Set mpi_cluster and rankzero_slots in the inventory, and run rankzero.stack.site."
        raise Refusal(f"{hostfile} does not list the cluster's members.", "It was edited or removed.", remedy)
    seen = {session: shells.environment(active["user"], session) for session in (shells.LOGIN, shells.SSH_COMMAND)}
    for session, environment in seen.items():
        _check_commands(active, session, environment.get("PATH", ""))
    ranks = seen[shells.SSH_COMMAND]
    return {
        "receipt": active,
        "slots": next(each["slots"] for each in active["members"] if each["name"] == active["member"]),
        # The loader and the kernel report real paths, and the prefix may lie behind a link.
        "real_folders": {name: os.path.realpath(folder) for name, folder in active["folders"].items()},
        "mpi_library": os.path.realpath(f"{active['folders']['mpi']}/lib/libmpi.so"),
        "in_cache": {soname: os.path.realpath(active["libraries"][soname]) for soname in active["cached"]},
        "loader_environment": {name: ranks[name] for name in ("LD_LIBRARY_PATH", "LD_PRELOAD") if name in ranks},
        "built_files": [file for file in _candidates(active["folders"]) if (read := elf.read(file)) and read.needed],
    }


def _check_commands(active: dict[str, Any], session: str, search_path: str) -> None:
    for command, folder in active["commands"].items():
        found = shutil.which(command, path=search_path)
        if found and within(found, folder):
            continue
        cause, remedy = "No start-up file puts the stack in PATH.", "Run rankzero.stack.site."
        if found and folder in search_path:
            place = os.path.dirname(found)
            origin = shells.origins(active["user"], session, ["PATH"]).get(("PATH", place), "A start-up file")
            cause = f"{origin} puts {place} in front of the stack."
            remedy = "Remove that line, or move it above the last block that is marked rankzero."
        raise Refusal(
            f"In the {session} of {active['user']}, {command} is {found or 'not found'}, not the stack's.",
            cause,
            remedy,
        )


def _candidates(folders: dict[str, str]) -> list[str]:
    in_python = trees.files(folders["python"]) if "python" in folders else []
    files = [file for name in _BUILT if name in folders for file in trees.files(folders[name])]
    files += [file for file in in_python if any(part in file for part in _BUILT_IN_PYTHON)]
    # MPICH's network plugins load only where their hardware's libraries are installed.
    return [file for file in files if "/lib/mpich/" not in file and not os.path.islink(file)]
