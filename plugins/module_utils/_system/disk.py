"""Reads a file system that holds automounts, stale mounts, link loops and other users' files."""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
import subprocess
import time
from pathlib import Path

from .._base.paths import lineage, within
from . import commands, mounts

MOUNT_TIME_LIMIT = 5.0
LARGEST_FILE = 64 * 1024 * 1024
MOST_ENTRIES = 50_000

_MOST_LINKS = 40  # the kernel's own limit


class Disk:
    """Give `resolve` any path, and the other methods only what it returned or what lies directly in that."""

    def __init__(self) -> None:
        self._mounts = mounts.by_point()
        self._automounts = {point for point, mount in self._mounts.items() if mount.kind == "autofs"}
        self._stale = _unresponsive([point for point, mount in self._mounts.items() if mount.is_network])
        self._steps: dict[tuple[str, str], str | None] = {}
        self.links: dict[str, str] = {}  # every link that was followed, with its real path
        self.skipped: dict[str, str] = {}

    def resolve(self, path: str, links: int = 0) -> str | None:
        """The real path; None if nothing is there, or if getting there would wake or wait for a mount."""
        if links > _MOST_LINKS or not path.startswith("/") or "\0" in path:
            return None
        real = "/"
        for name in filter(None, path.split("/")):
            step = (real, name)
            if step not in self._steps:
                self._steps[step] = None  # which is what a loop finds when it comes back here
                self._steps[step] = self._step(real, name, links)
            if (reached := self._steps[step]) is None:
                return None
            real = reached
        return real

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        if folder in self._automounts:
            self.skipped[folder] = "an automount"
            return []
        try:
            with os.scandir(folder) as listing:
                found = list(itertools.islice(listing, MOST_ENTRIES + 1))
        except OSError as error:
            if isinstance(error, PermissionError):
                self.skipped[folder] = "not readable"
            return []
        if len(found) > MOST_ENTRIES:
            self.skipped[folder] = f"more than {MOST_ENTRIES} entries"
            return []
        return [entry for entry in found if self._answers(entry.path)] if self._stale else found

    def names(self, path: str) -> list[str]:
        """What a folder holds, by any path to it."""
        folder = self.resolve(path)
        return sorted(entry.name for entry in self.entries(folder)) if folder else []

    def read(self, path: str, limit: int = LARGEST_FILE) -> bytes:
        """The start of a regular file, by any path to it; empty for anything else."""
        real = self.resolve(path)
        with contextlib.suppress(OSError):
            if real and stat.S_ISREG((status := os.stat(real)).st_mode):
                with open(os.open(real, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", buffering=0) as file:
                    return file.read(min(limit, status.st_size)) or b""
        return b""

    def folder(self, path: str) -> str | None:
        """The real path, if it is a folder."""
        real = self.resolve(path)
        return real if real and os.path.isdir(real) else None

    def holds_a_mount(self, path: str) -> bool:
        return any(within(point, path) for point in self._mounts)

    def on_server(self, path: str) -> str:
        """Where the file server keeps `path`; empty for a local file."""
        point = next((place for place in lineage(path) if place in self._mounts), None)
        if point is None or not (mount := self._mounts[point]).is_network:
            return ""
        return mount.source.rstrip("/") + str(Path(mount.root, os.path.relpath(path, point)))

    def _answers(self, path: str) -> bool:
        if path in self._stale:
            self.skipped[path] = f"a mount that failed, or did not answer within {MOUNT_TIME_LIMIT:g} s"
        return path not in self._stale

    def _step(self, parent: str, name: str, links: int) -> str | None:
        if name in (".", ".."):
            return os.path.dirname(parent) if name == ".." else parent
        path = os.path.join(parent, name)
        if parent in self._automounts and not self.holds_a_mount(path):
            self.skipped[parent] = "an automount"  # even asking for the name would mount it
            return None
        if path in self._automounts:
            return path
        if not self._answers(path):
            return None
        try:
            if not stat.S_ISLNK(os.lstat(path).st_mode):
                return path
            real = self.resolve(os.path.join(parent, os.readlink(path)), links + 1)
        except OSError:
            return None
        if real:
            self.links[path] = real
        return real


def _unresponsive(points: list[str]) -> set[str]:
    """Children ask, all at once: a call that hangs in the kernel cannot be given up from inside."""
    quiet = subprocess.DEVNULL
    probes = {
        point: subprocess.Popen(
            ["stat", "--file-system", "--", point], stdin=quiet, stdout=quiet, stderr=quiet, env=commands.environment()
        )
        for point in points
    }
    deadline = time.monotonic() + MOUNT_TIME_LIMIT
    for probe in probes.values():
        try:
            probe.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            probe.kill()  # and no wait, since it may never end
    return {point for point, probe in probes.items() if probe.returncode != 0}
