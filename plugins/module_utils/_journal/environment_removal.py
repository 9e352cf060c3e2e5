"""Steps for conda and pip packages: the files that the package's record lists are moved, and the record with them.

Whoever can write that record chooses the list, so root moves only what its author could have moved.
"""

from __future__ import annotations

import csv
import glob
import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._base.errors import Refusal
from .._base.paths import parents, within
from .._base.phrases import some
from .._base.releases import pip_name
from .._packages import conda, pip
from .._system import safe_paths
from . import moves, transfer
from .journal_files import Record
from .steps import Blocked

LARGEST_RECORD = 256 * 1024 * 1024


@dataclass
class EnvironmentRemoval(moves.Move):
    KIND = "environment"

    manager: str = ""
    root: str = ""
    packages: dict[str, str] = field(default_factory=dict)  # each one's record
    companions: dict[str, str] = field(default_factory=dict)  # conda: the same for what they depend on

    def describe(self) -> str:
        labels = (os.path.splitext(os.path.basename(record))[0] for record in self.packages.values())
        return f"{self.manager} in {self.root}: {', '.join(labels)}"

    def apply(self, record: Record) -> None:
        """Of the hosts that share the environment, the one that gets the first record moves everything."""
        record.make_slot()
        path, held, tag = self._items(record)[0]
        self._take(path, held, tag)
        if os.path.lexists(held):
            super().apply(record)

    def obstacles(self, record: Record) -> list[str]:
        now = _records(self.manager, self.root)
        rivals = [now[name] for name, path in self.packages.items() if now.get(name, path) != path]
        return [f"{os.path.basename(path)} has been installed since" for path in rivals] or super().obstacles(record)

    def undo(self, record: Record) -> list[str]:
        if found := self.obstacles(record):
            raise Blocked(some(found))
        super().undo(record)
        now = _records(self.manager, self.root)
        if drifted := [name for name, path in self.companions.items() if now.get(name) != path]:
            return [f"in {self.root}, {some(drifted)} changed while {some(list(self.packages))} was away: test them"]
        return []


def plan(manager: str, root: str, names: Iterable[str]) -> EnvironmentRemoval | None:
    safe_paths.require_plain(root)
    root = os.path.dirname(safe_paths.resolve(f"{root}/-"))
    installed = _records(manager, root)
    packages = {name: installed[name] for name in (_normal(manager, name) for name in names) if name in installed}
    if not packages:
        return None
    # pip puts scripts and data beside lib/pythonX.Y/site-packages.
    top = root if manager == "conda" else re.sub(r"(?<=.)/lib(64)?/python[^/]*/(site|dist)-packages$", "", root)
    files: set[str] = set()
    needs: set[str] = set()
    for record in packages.values():
        listing = record if manager == "conda" else f"{record}/RECORD"
        listed, depends, author = _read(manager, listing)
        needs.update(depends)
        for path in (os.path.normpath(os.path.join(root, name)) for name in listed):
            if os.path.lexists(path) and not transfer.is_folder(path) and not within(path, record):
                real = _checked(path, top, listing, author)
                files.update([real, *_compiled(real)])
    paths = [*packages.values(), *sorted(files)]
    folders = {folder for path in files for folder in parents(path) if within(folder, root) and folder != root}
    return EnvironmentRemoval(
        paths=paths,
        identities=moves.identities_of(paths),
        emptied=sorted(folders, reverse=True),
        manager=manager,
        root=root,
        packages=packages,
        companions={name: installed[name] for name in sorted(needs - set(packages)) if name in installed},
    )


def _records(manager: str, root: str) -> dict[str, str]:
    """Each package's record, by its name."""
    if manager == "conda":
        names = map(os.path.basename, glob.glob(f"{glob.escape(root)}/conda-meta/*"))
        return {package: f"{root}/conda-meta/{name}" for package, name in conda.records(names).items()}
    names = map(os.path.basename, glob.glob(f"{glob.escape(root)}/*"))
    return {package: f"{root}/{info.folder}" for package, info in pip.records(names).items()}


def _normal(manager: str, name: str) -> str:
    return name if manager == "conda" else pip_name(name)


def _read(manager: str, listing: str) -> tuple[list[str], list[str], os.stat_result]:
    """The files that a record lists, the packages that it depends on, and the record's own status."""
    try:
        with safe_paths.pinned(listing) as name, open(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_RECORD:
                raise ValueError(f"it is no ordinary file of up to {LARGEST_RECORD >> 20} MiB")
            content = file.read()
        if manager == "pip":
            return list(pip.listed(content.splitlines(keepends=True))), [], status
        return (*conda.files_and_dependencies(os.fsdecode(content)), status)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        raise Refusal(
            f"The record {listing} cannot be read.",
            f"It is damaged, or reached through a link ({error}).",
            f"Reinstall or remove the package with {manager}, or keep the copy.",
        ) from None


def _compiled(path: str) -> list[str]:
    """Python writes these later; left behind, their folders would still import as empty packages."""
    folder, name = os.path.split(path)
    if not name.endswith(".py") or not transfer.is_folder(f"{folder}/__pycache__"):
        return []
    return glob.glob(glob.escape(f"{folder}/__pycache__/{name[:-2]}") + "*.pyc")


def _checked(path: str, top: str, listing: str, author: os.stat_result) -> str:
    real = safe_paths.resolve(path)
    # A root who runs a user's Python leaves folders of compiled files that are root's.
    folder = os.path.dirname(real).removesuffix("/__pycache__")
    if not within(real, top) or not _could_move(author, os.lstat(folder)):
        raise Refusal(
            f"The record {listing} is not trusted.",
            f"It lists {real}, which is outside {top}, or in a folder that the record's author cannot change.",
            "Have its owner remove the package, or keep the copy.",
        )
    return real


def _could_move(author: os.stat_result, folder: os.stat_result) -> bool:
    others_write = author.st_mode & stat.S_IWOTH or (author.st_mode & stat.S_IWGRP and author.st_gid)
    if not author.st_uid and not others_write:
        return True
    shared = folder.st_mode & stat.S_IWOTH or (folder.st_mode & stat.S_IWGRP and folder.st_gid == author.st_gid)
    return folder.st_uid == author.st_uid != 0 or bool(shared and not folder.st_mode & stat.S_ISVTX)
