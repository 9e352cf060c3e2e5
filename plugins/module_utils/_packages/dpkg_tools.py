"""Calls dpkg and apt-mark, and refuses when they cannot be called."""

from __future__ import annotations

import fcntl
import os
import struct
import subprocess
from collections.abc import Iterable

from .._base.errors import Refusal
from .._base.phrases import some
from .._system import commands
from .._system.programs import Locked, call
from .dpkg import FOLDER, DpkgPackage

QUIET = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "APT_LISTCHANGES_FRONTEND": "none"}
APT_SETTINGS = ["-oDpkg::Options::=--force-confold", "-oDpkg::Use-Pty=false", "-oAPT::Get::AutomaticRemove=false"]
# Marks do not depend on the package lists, which take seconds to read.
_WITHOUT_LISTS = [
    f"-oDir::{setting}"
    for setting in (
        "Etc::SourceList=/dev/null",
        "Etc::SourceParts=/dev/null",
        "Cache::pkgcache=",
        "Cache::srcpkgcache=",
    )
]
_FLOCK = struct.Struct("hhqqi4x")


def mark(how: str, keys: Iterable[str]) -> None:
    if names := sorted(key.removesuffix(":all") for key in keys):
        call(["apt-mark", *_WITHOUT_LISTS, how, *names])


def run(*arguments: str) -> subprocess.CompletedProcess[str]:
    return commands.run(["dpkg", *arguments], env=QUIET)


def require_unlocked() -> None:
    for name in ("lock-frontend", "lock"):
        if os.path.exists(path := f"{FOLDER}/{name}"):
            with open(path, "rb") as file:
                answer = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, 0, 0, 0, 0))
            kind, *__, pid = _FLOCK.unpack(answer)
            if kind != fcntl.F_UNLCK:
                raise Locked(
                    "dpkg is locked.",
                    f"Process {pid} holds {path}; on a new host that is often unattended-upgrades.",
                    "Wait for it to end, then run again.",
                )


def require_sound(known: dict[str, DpkgPackage]) -> None:
    """Refuse where apt would: we would otherwise finish someone else's half-done work, and could not undo that."""
    unfinished = [package.name for package in known.values() if package.has_files and not package.is_configured]
    if unfinished or any(name.isdigit() for name in os.listdir(f"{FOLDER}/updates")):
        raise Refusal(
            "dpkg has unfinished work.",
            f"An earlier run of it was interrupted or failed{': ' + some(unfinished) if unfinished else ''}.",
            "Run `dpkg --configure -a` and `apt-get --fix-broken install`, then run again.",
        )
