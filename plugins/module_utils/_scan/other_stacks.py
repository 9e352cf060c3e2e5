"""The other stacks on a host, and what they rely on. They may be another user's, so no receipt is trusted."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._base.paths import within
from .._system.disk import Disk
from .model import Copy, Part
from .signatures import MPICH, PROTOBUF

PACKAGES = "pkgs"

_SEAL = ".rankzero.json"
_RECEIPTS = ("receipt.json", "trial/receipt.json")


def among(disk: Disk, folders: Iterable[str]) -> list[str]:
    """Those real folders that are the prefix of a stack. conda's root has a `pkgs` too, but no seal in it."""
    return [
        folder
        for folder in sorted(folders)
        if any(disk.resolve(f"{folder}/{PACKAGES}/{name}/{_SEAL}") for name in disk.names(f"{folder}/{PACKAGES}"))
    ]


def protect(disk: Disk, prefix: str, copies: Sequence[Copy], dependents: Sequence[Part]) -> None:
    """Marks what lies in the stack at `prefix`, and what that stack uses, would roll back to or is trying."""
    parts = [*(part for copy in copies for part in copy.parts), *dependents]
    for receipt in _receipts(disk, prefix):
        used = [part for copy in copies if _is_its_mpi(disk, receipt, copy) for part in copy.parts]
        environment = disk.resolve(_text(receipt, "own_python", "path"))
        used += [part for part in parts if environment and part.root and within(part.root, environment)]
        for part in used:
            part.protection = f"used by the stack in {prefix}"
    for part in parts:
        if any(within(path, prefix) or within(prefix, path) for path in part.paths):
            part.protection = f"a piece of the stack in {prefix}"


def _is_its_mpi(disk: Disk, receipt: Any, copy: Copy) -> bool:
    if copy.kind == PROTOBUF:
        return False
    if library := _text(receipt, "mpi", "library"):
        # An update gives the file another name, in the same folder and with the same start.
        stem = os.path.join(disk.resolve(os.path.dirname(library)) or "", os.path.basename(library).partition(".")[0])
        return any(path.startswith(f"{stem}.so") for path in copy.paths)
    choice = (_text(receipt, "settings", "mpi"), _text(receipt, "settings", "mpich_source"))
    return choice == ("mpich", "distribution") and copy.kind == MPICH and copy.owner in ("dpkg", "rpm")


def _receipts(disk: Disk, prefix: str) -> Iterator[Any]:
    for path in (f"{prefix}/{name}" for name in _RECEIPTS):
        try:
            receipt = json.loads(disk.read(path) or b"{}")
        except (ValueError, RecursionError):
            disk.skipped[path] = "a damaged receipt"
            continue
        if isinstance(receipt, dict):
            yield from (receipt, receipt.get("previous"))


def _text(document: Any, *keys: str) -> str:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, str) else ""
