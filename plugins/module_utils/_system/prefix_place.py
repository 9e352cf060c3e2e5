"""Where the stack would write: how much room there is, and whether the place is fit for it."""

from __future__ import annotations

import os
import shutil
import stat
from pathlib import Path

from .._base.errors import Refusal
from .._base.paths import nearest
from .._model.facts import Room
from .disk import Disk


def room(path: str) -> Room:
    existing = nearest(path)
    return {"path": path, "device": existing.stat().st_dev, "free": shutil.disk_usage(existing).free}


def identity(path: str) -> str:
    """The same text on every host for which `path` is the same folder: on a file server, or in containers."""
    existing = nearest(path).resolve()
    status, boot = existing.stat(), Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return Disk().on_server(os.path.realpath(path)) or f"{boot}:{status.st_dev}:{status.st_ino}"


def check_prefix(prefix: str) -> None:
    existing = nearest(prefix).resolve()
    if not existing.is_dir():
        raise _refusal(prefix, f"{existing} is not a folder.")
    check_owners(prefix)
    if not os.access(existing, os.W_OK):
        raise _refusal(prefix, f"{existing} cannot be written: it is read-only, or its file server distrusts root.")
    if os.path.isdir(prefix) and (names := os.listdir(prefix)) and "pkgs" not in names:
        raise _refusal(prefix, f"It already holds {names[0]!r}, which is not the stack's.")


def check_owners(prefix: str) -> None:
    """Root relies on nothing that another user could have written."""
    existing = nearest(prefix).resolve()
    for folder in () if os.geteuid() else (existing, *existing.parents):
        status = folder.stat()
        if status.st_uid != 0 or (status.st_mode & stat.S_IWOTH and not status.st_mode & stat.S_ISVTX):
            raise _refusal(prefix, f"Another user can write {folder}, and root would load libraries from it.")
        if not status.st_mode & stat.S_IXOTH:
            raise _refusal(prefix, f"Other users cannot enter {folder}.")


def _refusal(prefix: str, cause: str) -> Refusal:
    remedy = (
        "Choose a new folder below folders that only root can write, such as /opt/rankzero. For a folder of the "
        "connecting user's, set rankzero_activation to user or module."
    )
    return Refusal(f"rankzero_prefix cannot be {prefix}.", cause, remedy)
