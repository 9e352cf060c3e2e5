"""Folders under the prefix. A folder counts as finished once it is sealed with a list of its files."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from .. import formats

_SEAL = ".rankzero.json"


def seal(tree: str, files: Iterable[Path]) -> None:
    listed = {str(file.relative_to(tree)): _mark(file) for file in files if file.is_symlink() or not file.is_dir()}
    draft = Path(tree, f"{_SEAL}.new")
    draft.write_text(formats.dumps({"files": listed}))
    draft.rename(Path(tree, _SEAL))


def files(tree: str) -> list[str]:
    return [f"{tree}/{name}" for name in (formats.load(f"{tree}/{_SEAL}") or {}).get("files", ())]


def is_sealed(tree: str) -> bool:
    return os.path.exists(f"{tree}/{_SEAL}")


def damage(tree: str) -> list[str]:
    """What differs from the seal, as sentences; nothing for a whole tree."""
    sealed = formats.load(f"{tree}/{_SEAL}")
    if sealed is None:
        return [f"{tree} is {'unfinished' if os.path.isdir(tree) else 'missing'}"]
    changed = [f"{tree}/{name}" for name, mark in sealed["files"].items() if _mark(f"{tree}/{name}") != mark]
    return [f"{file} {'was changed' if os.path.lexists(file) else 'is missing'}" for file in changed]


def newer_than_seal(tree: str) -> list[str]:
    """Files that were added or written afterwards, except Python's caches."""
    sealed = os.stat(f"{tree}/{_SEAL}").st_mtime_ns
    found = (f"{folder}/{name}" for folder, __, names in os.walk(tree) if "__pycache__" not in folder for name in names)
    return [file for file in found if os.lstat(file).st_mtime_ns > sealed]


def replace(tree: str, fill: Callable[[Path], Iterable[Path]]) -> bool:
    """Unless it is whole, put in its place at once what `fill` writes into a draft. That returns the files to seal."""
    if not damage(tree):
        return False
    os.makedirs(os.path.dirname(tree), exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=os.path.dirname(tree)) as holder:
        draft = Path(holder, "tree")
        seal(str(draft), fill(draft))
        set_aside(tree)
        draft.rename(tree)
    return True


def set_aside(tree: str) -> None:
    """Make way for a fresh copy. Someone may have put work into the old one, so it is kept."""
    if os.path.lexists(tree):
        shelf = Path(tree).parent.parent / "damaged"
        shelf.mkdir(exist_ok=True)
        os.rename(tree, Path(tempfile.mkdtemp(dir=shelf), os.path.basename(tree)))


def _mark(file: str | Path) -> str | int | None:
    try:
        status = os.lstat(file)
        return os.readlink(file) if stat.S_ISLNK(status.st_mode) else status.st_size
    except OSError:
        return None
