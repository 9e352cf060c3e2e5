"""Which running processes have given files mapped."""

from __future__ import annotations

import contextlib
import functools
import os
import pwd
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .._base.paths import lineage

_LONGEST_COMMAND = 200


@dataclass(frozen=True)
class Process:
    pid: int
    user: str
    command: str
    path: str  # the file that it maps


def mapped_by(paths: Iterable[str]) -> list[Process]:
    """One entry for each process and each given file or folder that it maps from.

    A link stands for itself, not for its target. Without root, only the caller's own processes are seen.
    """
    real = functools.cache(os.path.realpath)
    wanted = {os.path.join(real(folder), name) for folder, name in map(_split, paths)}
    if not wanted:
        return []
    containing: dict[str, list[str]] = {}
    found = []
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):  # it ended, or is someone else's
            hits: dict[str, str] = {}
            for path, inode in _mapped_files(pid).items():
                if path not in containing:
                    containing[path] = [place for place in lineage(path) if place in wanted]
                if containing[path] and _is_our_file(pid, path, inode):
                    hits = {**dict.fromkeys(containing[path], path), **hits}
            found += [_describe(pid, path) for path in sorted(set(hits.values()))]
    return found


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


def _split(path: str) -> tuple[str, str]:
    return os.path.split(os.path.normpath(path))


def _mapped_files(pid: int) -> dict[str, int]:
    rows = (line.split(None, 5) for line in Path(f"/proc/{pid}/maps").read_bytes().split(b"\n"))
    inodes = {row[5]: row[4] for row in rows if len(row) == 6}
    return {
        os.fsdecode(name.replace(b"\\012", b"\n")): int(inode)
        for name, inode in inodes.items()
        if name.startswith(b"/") and not name.endswith(b" (deleted)")
    }


def _is_our_file(pid: int, path: str, inode: int) -> bool:
    """A process in a container maps its own files under the same names as ours."""
    if os.readlink(f"/proc/{pid}/ns/mnt") == os.readlink("/proc/self/ns/mnt"):
        return True
    return os.path.exists(path) and os.stat(path).st_ino == inode


def _describe(pid: int, path: str) -> Process:
    command = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).replace("\0", " ").strip()
    return Process(pid, user_name(os.stat(f"/proc/{pid}").st_uid), command[:_LONGEST_COMMAND], path)
