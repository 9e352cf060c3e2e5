"""This checkout as a fresh clone would have it."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from lab import engine


def copy(folder: Path) -> Path:
    """The tracked files, with their uncommitted edits."""
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=engine.CHECKOUT, text=True).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(engine.CHECKOUT / name, folder / name)
    return folder
