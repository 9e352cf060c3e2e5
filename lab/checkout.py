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


def released(folder: Path) -> Path:
    """Unpacks release 0.2.0 from git's history. Returns `folder`, as a path of collections."""
    collection = folder / "ansible_collections/rankzero/stack"
    collection.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", "be921a5"], cwd=engine.CHECKOUT)
    subprocess.run(["tar", "--extract", "--directory", collection], input=archive, check=True)
    return folder
