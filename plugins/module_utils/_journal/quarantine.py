"""What the quarantine holds, and emptying it."""

from __future__ import annotations

import os
from dataclasses import dataclass

from .._base.paths import escape
from . import operation, transfer
from .dpkg_removal import DpkgRemoval
from .journal_files import BLOCKED, FOLDER, Record

EMPTYING = ("nothing", "leftovers", "everything")


@dataclass(frozen=True)
class Item:
    what: str
    status: str  # purged (restore puts it back), blocked (restore could not), or leftover (restore set it aside)
    folder: str
    size: int

    def __str__(self) -> str:
        return f"{self.what} ({self.status}, {self.size / 1e6:.1f} MB in {self.folder})"


def empty(which: str, *, check_mode: bool = False) -> tuple[list[Item], list[Item]]:
    """Returns what is left and what was deleted. What undoes the activation and the preparation always stays."""
    read_only = check_mode or which == "nothing" or not os.path.exists(FOLDER)
    left, deleted = [], []
    with operation.opened(read_only=read_only) as journal:
        if not read_only:
            operation.recover(journal)
        for record in list(journal.records):
            if status := _status(record):
                item = Item(escape(record.step.describe()), status, record.slot, transfer.size(record.slot))
                if which == "everything" or (which == "leftovers" and status != "purged"):
                    deleted.append(item)
                    if not read_only:
                        _give_up(record)
                else:
                    left.append(item)
    return left, deleted


def _give_up(record: Record) -> None:
    if isinstance(record.step, DpkgRemoval):
        record.step.release()
    record.drop()


def _status(record: Record) -> str:
    if record.state == BLOCKED:
        return "blocked"
    return {"purge": "purged", "leftover": "leftover"}.get(record.step.ROLE, "")
