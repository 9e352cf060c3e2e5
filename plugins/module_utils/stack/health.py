"""Checks that the active stack is whole, and that the job user's shells find it."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from .. import digests, elf, shells
from ..errors import Refusal
from ..host import disks, network
from ..listing import some
from ..paths import within
from ..scan.disk import Disk
from . import built_for, receipt, sessions, trees

_REPAIR = "Run rankzero.stack.site: it puts the stack back from the store."
# Where the files are that link against MPI or protobuf.
_BUILT = ("mpi", "protobuf", "proof")
_BUILT_IN_PYTHON = ("/horovod/", "/torch_mpi/")
# Network plugins load only where their hardware's libraries are installed, and HPC-X has many more of the kind.
_OPTIONAL = ("/lib/mpich/", "/hpcx/")


def examine(prefix: str, name: str) -> dict[str, Any]:
    """`name` is this host's in the inventory."""
    if os.path.exists(receipt.path(prefix)):
        disks.check_owners(prefix)
    active = receipt.require(prefix)
    member = _member(active, name)
    _check_files(prefix, active)
    _check_extensions(active)
    ranks = sessions.job_environment(active)
    if active["settings"]["activation"] == "module":
        _check_commands(active, "environment after env.sh", ranks.get("PATH", ""))
    else:
        for session in (shells.LOGIN, shells.SSH_COMMAND):
            _check_commands(active, session, shells.environment(active["user"], session).get("PATH", ""))
    mpi = active["folders"]["mpi"]
    return {
        "receipt": active,
        "member": name,
        "slots": member["slots"],
        # The loader and the kernel report real paths, and the prefix may lie behind a link.
        "real_folders": {part: os.path.realpath(folder) for part, folder in active["folders"].items()},
        "own_python": [os.path.realpath(active["own_python"]["path"])] if active["own_python"] else [],
        "mpi_library": active["mpi"]["library"] or os.path.realpath(f"{mpi}/lib/libmpi.so"),
        "ucx_folder": os.path.realpath(f"{mpi}/ucx/lib") if os.path.isdir(f"{mpi}/ucx") else "",
        "in_cache": {soname: os.path.realpath(active["libraries"][soname]) for soname in active["cached"]},
        "loader_environment": {each: ranks[each] for each in ("LD_LIBRARY_PATH", "LD_PRELOAD") if each in ranks},
        "built_files": [file for file in _candidates(active["folders"]) if (read := elf.read(file)) and read.needed],
    }


def _member(active: dict[str, Any], name: str) -> dict[str, Any]:
    members = {each["name"]: each for each in active["members"]}
    if name not in active["hosts"]:
        cause = "It was renamed or cloned, or two names in the inventory lead to one machine."
        raise Refusal(f"This host was set up as {some(active['hosts'])}.", cause, "Run rankzero.stack.site.")
    member: dict[str, Any] = members[name]
    if len(members) > 1 and (present := network.addresses().get(member["interface"])) != member["address"]:
        raise Refusal(
            f"The other hosts look for it at {member['address']} on {member['interface']}.",
            f"{member['interface']} has {present or 'no address'} now.",
            "Run rankzero.stack.site on all hosts.",
        )
    return member


def _check_files(prefix: str, active: dict[str, Any]) -> None:
    for tree in (active["generation"], *active["folders"].values()):
        if found := trees.damage(tree):
            more = f", and {len(found) - 1} more" if found[1:] else ""
            raise Refusal(f"{found[0]}{more}.", "The stack's files were changed after it was installed.", _REPAIR)
    if os.path.realpath(f"{prefix}/current") != os.path.realpath(active["generation"]):
        raise Refusal(f"{prefix}/current is not {active['generation']}.", "The link was changed or removed.", _REPAIR)
    adopted = active["mpi"]["library"]
    if adopted and not (os.path.isfile(adopted) and digests.of_file(adopted) == active["mpi"]["sha256"]):
        cause = "It was upgraded or removed after the stack was built against it."
        raise Refusal(f"{adopted} has changed.", cause, "Run rankzero.stack.site: it rebuilds what depends on MPI.")
    hostfile, wanted = Path(prefix, "hostfile"), receipt.hostfile(active["members"], active["mpi"]["family"])
    if active["settings"]["launcher"] == "ssh" and not (
        hostfile.is_file() and hostfile.read_bytes() == wanted.encode()
    ):
        remedy = "Set mpi_cluster and rankzero_slots in the inventory, and run rankzero.stack.site."
        raise Refusal(f"{hostfile} does not list the cluster's members.", "It was edited or removed.", remedy)


def _check_extensions(active: dict[str, Any]) -> None:
    if "python" not in active["folders"]:
        return
    disk, ours = Disk(), active["folders"]["python"]
    sites = built_for.sites(disk, ours)
    for found in built_for.mismatches(disk, [*active["own_python"].get("sites", ()), *sites]):
        if found.site in sites:
            remedy = "Run rankzero.stack.site: it rebuilds for your own environment's release."
            if not active["own_python"]:
                remedy = f"Set rankzero_{found.framework}_version to the release that you want. {_REPAIR}"
            raise Refusal(str(found), "The framework was replaced after the stack was built.", remedy)


def _check_commands(active: dict[str, Any], session: str, search_path: str) -> None:
    for command, folder in active["commands"].items():
        found = shutil.which(command, path=search_path)
        if found and within(os.path.realpath(os.path.dirname(found)), os.path.realpath(folder)):
            continue
        cause, remedy = "No start-up file puts the stack in PATH.", "Run rankzero.stack.site."
        if found and active["settings"]["prefix"] in search_path and session in (shells.LOGIN, shells.SSH_COMMAND):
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
    prefix = len(folders["mpi"].rpartition("/")[0])
    return [file for file in files if not any(part in file[prefix:] for part in _OPTIONAL) and not os.path.islink(file)]
