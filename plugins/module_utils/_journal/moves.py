"""Steps that move paths into the quarantine as they are."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._base.errors import Refusal
from .._base.paths import nearest, parents
from .._base.phrases import some
from .._model.changes import identity
from .._system import mounts, safe_paths
from . import transfer
from .journal_files import DONE, FOLDER, Journal, Record, write
from .steps import Blocked, Step


@dataclass
class Move(Step):
    """Path number N is held as `<slot>/N`."""

    KIND = "move"
    ROLE = "purge"

    paths: list[str]
    # Of every path that is no folder.
    identities: dict[str, str] = field(default_factory=dict)
    # Folders, deepest first, that follow the paths if they are empty by then. Of the others an empty copy is
    # held, since a package manager may delete them while the paths are away.
    emptied: list[str] = field(default_factory=list)

    def describe(self) -> str:
        return some(self.paths)

    def files(self) -> list[str]:
        return self.paths

    def room(self) -> int:
        device = nearest(FOLDER).stat().st_dev
        total = 0
        for path in self.paths:
            with contextlib.suppress(FileNotFoundError):
                total += transfer.size(path) if os.stat(os.path.dirname(path)).st_dev != device else 0
        return total

    def apply(self, record: Record) -> None:
        record.make_slot()
        for number, (path, held, tag) in enumerate(self._items(record)):
            if number < len(self.paths):
                self._take(path, held, tag)
            else:
                transfer.take_if_empty(path, held)
        transfer.sync(record.slot)

    def obstacles(self, record: Record) -> list[str]:
        items = self._items(record)
        returning = {path for path, held, __ in items if os.path.lexists(held) and not os.path.lexists(path)}
        return [
            obstacle
            for path, held, __ in items
            if os.path.dirname(path) not in returning
            for obstacle in transfer.obstacles(held, path)
        ]

    def undo(self, record: Record) -> list[str]:
        items = self._items(record)[::-1]
        waiting = [held for __, held, __ in items if os.path.lexists(held)]
        if found := [obstacle for path, held, tag in items for obstacle in transfer.put_back(held, path, tag)]:
            raise Blocked(some(found), progress=not all(map(os.path.lexists, waiting)))
        return []

    def _items(self, record: Record) -> list[tuple[str, str, str]]:
        return [
            (path, f"{record.slot}/{number}", f"{record.journal.host}-{record.number}-{number}")
            for number, path in enumerate(self.paths + self.emptied)
        ]

    def _take(self, path: str, held: str, tag: str) -> None:
        if path in self.identities and not os.path.lexists(held):
            with contextlib.suppress(FileNotFoundError), safe_paths.pinned(path) as name:
                if identity(os.lstat(name)) != self.identities[path]:
                    raise changed_since(path)
        transfer.take(path, held, tag)


@dataclass
class Displacement(Move):
    """Unowned files and folders whose names a package that we install takes over."""

    KIND = "displacement"
    ROLE = "preparation"

    def describe(self) -> str:
        return f"the packages' claim on {some(self.paths + self.emptied)}"


@dataclass
class Leftover(Move):
    """What is in the way but not ours to delete. It stays until the quarantine is emptied."""

    KIND = "leftover"
    ROLE = "leftover"


def set_aside(journal: Journal, paths: list[str], content: bytes | None = None) -> str:
    """Keep the paths, or just this content of one path, as a leftover. Returns where."""
    record = journal.begin(Leftover(paths) if content is None else Version(paths))
    if content is None:
        record.step.apply(record)
    else:
        write(f"{record.make_slot()}/0", content)
    record.become(DONE)
    return record.slot


@dataclass
class Version(Leftover):
    """A copy of a file that stays in place."""

    KIND = "version"

    def describe(self) -> str:
        return f"an edited version of {self.paths[0]}"

    def apply(self, record: Record) -> None:
        """An interrupted copy is made again by the step that wanted it."""


def unowned(paths: Iterable[str]) -> Move | None:
    """The step for these paths, or None if all are gone."""
    real = set()
    for path in paths:
        safe_paths.require_expendable(path)
        real.add(safe_paths.resolve(path))
    present = [path for path in sorted(real) if os.path.lexists(path) and real.isdisjoint(parents(path))]
    for path in present:
        if points := mounts.inside(path):
            raise Refusal(f"{path} cannot be moved.", f"{points[0]} is a mount point.", "Unmount it, or keep the copy.")
    return Move(present, identities_of(present)) if present else None


def identities_of(paths: Iterable[str]) -> dict[str, str]:
    found = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            if not transfer.is_folder(path):
                found[path] = identity(os.lstat(path))
    return found


def changed_since(path: str) -> Refusal:
    return Refusal(
        f"{path} is not what was inspected.",
        "It was changed or replaced after the plan was made.",
        "Run the playbook again, so that it plans from what is there now.",
    )
