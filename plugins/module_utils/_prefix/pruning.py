"""Deletes old generations, and the packages that no other needs. The store can bring back all that it deletes."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .._base import formats
from .._base.errors import Refusal
from .._base.paths import escape
from .._journal import operation, transaction
from .._model import layout, receipt
from .._system import mounts, processes
from .._system.slurm import Slurm
from . import trees


def in_use(prefix: str) -> dict[str, str]:
    """The names of the generations that a process on this host uses, and which process that is."""
    active = receipt.require(prefix)
    packages = _generations(prefix)
    if active["settings"]["launcher"] == "slurm":
        slurm = Slurm({**active["settings"], "user": active["user"]})
        if jobs := slurm.call("squeue", "--noheader", f"--user={active['user']}", "--format=%i").split():
            return dict.fromkeys(packages, f"Slurm's job {jobs[0]} may use it")
    found = {os.path.basename(folder): f"process {pid} has it in its environment" for pid, folder in _pins(prefix)}
    # A package that the active generation has too stays anyway, and says nothing about the others.
    shared = packages.get(os.path.basename(active["generation"]), [])
    owners = {
        os.path.realpath(tree): name for name, its_trees in packages.items() for tree in its_trees if tree not in shared
    }
    for process in processes.mapped_by(owners):
        name = next(name for tree, name in owners.items() if process.path.startswith(f"{tree}/"))
        found[name] = f"process {process.pid} of {process.user} has its files loaded"
    return found


def prune(prefix: str, keep: Mapping[str, str], check_mode: bool) -> dict[str, Any]:
    """`keep` maps the names of generations to the reason why they stay."""
    with operation.opened(read_only=check_mode, owner=prefix) as journal:
        packages, staying = _generations(prefix), {**keep, **_needed(prefix)}
        if transaction.state(journal).open_run:
            cause = "A run is switching this host, or was cut short while it did, and may need the earlier generation."
            raise Refusal("Nothing is pruned.", cause, "Run rankzero.stack.site first.")
        for name in sorted(packages.keys() - staying.keys()):
            own = set(packages[name]).difference(*(packages.get(each, ()) for each in staying))
            folders = [f"{prefix}/generations/{name}", *sorted(own)]
            if reason := next(filter(None, map(_reason_to_keep, folders)), ""):
                staying[name] = reason
        leaving = sorted(packages.keys() - staying.keys())
        # Packages that no generation lists may be those of a run that is under way.
        unused = {tree for name in leaving for tree in packages[name]}
        unused.difference_update(*(packages.get(name, ()) for name in staying))
        for tree in [] if check_mode else [*sorted(unused), *(f"{prefix}/generations/{name}" for name in leaving)]:
            _delete(tree)
    kept = {name: staying[name] for name in sorted(packages) if name in staying}
    return {"changed": bool(leaving), "pruned": leaving, "packages": sorted(unused), "kept": kept}


def _generations(prefix: str) -> dict[str, list[str]]:
    files = sorted(Path(prefix).glob(f"generations/[!.]*/{layout.GENERATION_CONTENTS}"))
    found = {file.parent.name: (formats.load(file) or {})["packages"] for file in files}
    if strays := [tree for own in found.values() for tree in own if os.path.dirname(tree) != f"{prefix}/pkgs"]:
        cause = f"A generation's {layout.GENERATION_CONTENTS} lists {strays[0]}, outside {prefix}/pkgs."
        raise Refusal("Nothing is pruned.", cause, "Move that generation away.")
    return found


def _needed(prefix: str) -> dict[str, str]:
    active = receipt.require(prefix)
    roles = {"tried": receipt.read(receipt.trial(prefix)), "previous": active["previous"], "active": active}
    return {os.path.basename(each["generation"]): f"it is the {role} one" for role, each in roles.items() if each}


def _pins(prefix: str) -> Iterator[tuple[str, str]]:
    start = os.fsencode(f"{layout.GENERATION_VARIABLE}={prefix}/generations/")
    for file in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):  # it ended, or is someone else's
            variables = file.read_bytes().split(b"\0")
            yield from ((file.parent.name, os.fsdecode(each)) for each in variables if each.startswith(start))


def _reason_to_keep(tree: str) -> str:
    """Empty if the tree's seal shows that we made all of it."""
    if not os.path.lexists(tree):
        return ""
    if not trees.files(tree) or mounts.inside(tree) or (trees.is_environment(tree) and not trees.has_digests(tree)):
        return f"{tree} has no full record of what was installed; delete it yourself if nothing in it is yours"
    # ldconfig makes links of its own in a generation's folder for the loader.
    found = [file for file in trees.not_ours(tree) if not (os.path.islink(file) and file.startswith(f"{tree}/loader/"))]
    return f"{escape(found[0])} was added or changed by hand" if found else ""


def _delete(tree: str) -> None:
    """It goes at once, so that nothing finds half of it."""
    if os.path.lexists(tree):
        holder = tempfile.mkdtemp(prefix=".pruning-", dir=os.path.dirname(tree))
        os.rename(tree, f"{holder}/tree")
        shutil.rmtree(holder)
