"""Where a build keeps its files. A job is alive while the lock on its log is held, so a reboot reads as dead."""

from __future__ import annotations

import fcntl
import os
from pathlib import Path
from typing import IO

from .._model.layout import BUILD_CACHE


def parent(prefix: str) -> str:
    return f"{prefix}/cache/builds" if os.geteuid() else f"{BUILD_CACHE}/builds"


def known(prefix: str) -> list[str]:
    """The labels of the jobs that are running, or finished and not yet collected."""
    labels = os.listdir(parent(prefix)) if os.path.isdir(parent(prefix)) else []
    return [label for label in labels if JobFolder(prefix, label).state() in ("running", "built")]


class JobFolder:
    def __init__(self, prefix: str, label: str) -> None:
        self._folder = Path(parent(prefix), label)
        self._log = self._folder / "build.log"
        self._artifact = self._folder / "artifact.tar.gz"
        self._built = self._folder / "result.json"

    def state(self) -> str:
        """absent, running, built or failed."""
        if not self._log.exists():
            return "absent"
        with self._log.open("rb") as log:
            if not try_lock(log, fcntl.LOCK_SH):
                return "running"
        return "built" if self._built.exists() else "failed"


def try_lock(file: IO[bytes], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
