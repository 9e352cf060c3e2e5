"""Where the stack would write: how much room there is, and whether the place is fit for it."""

from __future__ import annotations

import os
import shutil
import stat
from pathlib import Path
from typing import Any

from .. import commands
from ..errors import Refusal

_NETWORK_FILE_SYSTEMS = ("nfs", "lustre", "gpfs", "cifs", "smb", "ceph", "fhgfs")


def room(path: str) -> dict[str, Any]:
    existing = _nearest(path)
    return {"path": path, "device": existing.stat().st_dev, "free": shutil.disk_usage(existing).free}


def check_prefix(prefix: str) -> None:
    def refuse(cause: str) -> Refusal:
        remedy = "Choose a new folder on a local disk, below folders that only root can write, such as /opt/rankzero."
        return Refusal(f"rankzero_prefix cannot be {prefix}.", cause, remedy)

    existing = _nearest(prefix).resolve()
    for folder in (existing, *existing.parents):
        status = folder.stat()
        if not folder.is_dir():
            raise refuse(f"{folder} is not a folder.")
        if status.st_uid != 0 or (status.st_mode & stat.S_IWOTH and not status.st_mode & stat.S_ISVTX):
            raise refuse(f"Another user can write {folder}, and root's programs would load libraries from it.")
        if not status.st_mode & stat.S_IXOTH:
            raise refuse(f"Other users cannot enter {folder}.")
    if os.path.isdir(prefix) and (names := os.listdir(prefix)) and "pkgs" not in names:
        raise refuse(f"It already holds {names[0]!r}, which is not the stack's.")
    kind = commands.run(["stat", "--file-system", "--format=%T", str(existing)]).stdout.strip()
    if kind.startswith(_NETWORK_FILE_SYSTEMS):
        raise refuse(f"It is on a network file system ({kind}), and each host keeps its own key and receipt there.")


def _nearest(path: str) -> Path:
    return next(each for each in (Path(path), *Path(path).parents) if each.exists())
