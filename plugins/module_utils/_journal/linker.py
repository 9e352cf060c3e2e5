"""What ldconfig does besides its job: it makes, repoints and deletes links. And the cache as it was at first."""

from __future__ import annotations

import contextlib
import os
import re
from dataclasses import dataclass, field

from .._loader import cache
from .._system import safe_paths
from .._system.programs import failure
from . import transfer
from .journal_files import DONE, Journal, Record, write
from .steps import Step

_FOLDER = re.compile(r"^(/.*?):(?: \((?:from|hwcap).*\))?$", re.MULTILINE)


@dataclass
class Refresh(Step):
    KIND = "ldconfig"
    ROLE = "bookkeeping"

    folders: list[str]
    before: dict[str, str]  # every link's target; emptied once the changes are known
    changes: dict[str, list[str]] | None = field(default=None)  # old and new target, empty for no link

    def describe(self) -> str:
        return "the links that ldconfig keeps"

    def apply(self, record: Record) -> None:
        cache.refresh()
        self.changes, self.before = self._changes(), {}
        record.save()

    def undo(self, record: Record) -> list[str]:
        for path, (old, new) in self._changes().items():
            with contextlib.suppress(FileNotFoundError, NotADirectoryError), safe_paths.pinned(path) as name:
                if new and os.path.islink(name) and os.readlink(name) == new:
                    os.unlink(name)
                if old and not os.path.lexists(name):
                    os.symlink(old, name)
        return []

    def _changes(self) -> dict[str, list[str]]:
        if self.changes is not None:
            return self.changes
        now = links(self.folders)
        pairs = {path: [self.before.get(path, ""), now.get(path, "")] for path in {*self.before, *now}}
        return {path: pair for path, pair in sorted(pairs.items()) if pair[0] != pair[1]}


def refresh(journal: Journal) -> None:
    if os.geteuid():
        return
    searched = folders()
    step = Refresh(searched, links(searched))
    record = journal.begin(step)
    step.apply(record)
    if step.changes:
        record.become(DONE)
    else:
        record.drop()


def folders() -> list[str]:
    return sorted({os.path.realpath(folder) for folder in _FOLDER.findall(cache.ldconfig("-NXv").stdout)})


def links(searched: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for folder in searched:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            found.update((one.path, os.readlink(one.path)) for one in entries if one.is_symlink() and ".so" in one.name)
    return found


def remember_cache(journal: Journal) -> None:
    """Before the first change, keep the cache and what a rebuilt one would be; they differ if it is stale."""
    found, rebuilt = _memory(journal)
    is_untouched = all(record.step.ROLE == "leftover" for record in journal.records) and not journal.pending()
    if is_untouched and os.path.exists(cache.FILE) and os.geteuid() == 0:
        transfer.delete(found)
        _rebuild("-C", rebuilt)
        with open(cache.FILE, "rb") as file:
            write(found, file.read())


def restore_cache(journal: Journal) -> None:
    """Rebuild the cache without touching links. If the libraries are as they were, so is the cache, even if stale."""
    if os.geteuid():
        return
    found, rebuilt = _memory(journal)
    _rebuild()
    if os.path.exists(found) and set(cache.entries()) == set(cache.entries(rebuilt)):
        with open(found, "rb") as file:
            write(cache.FILE, file.read(), os.stat(cache.FILE).st_mode & 0o777)


def _rebuild(*options: str) -> None:
    if (done := cache.ldconfig("-X", *options)).returncode:
        raise failure("ldconfig", done.stderr)


def _memory(journal: Journal) -> tuple[str, str]:
    return f"{journal.steps}/ld.so.cache.found", f"{journal.steps}/ld.so.cache.rebuilt"
