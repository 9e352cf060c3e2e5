"""Purge and activation, as one operation."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._base import digests
from .._base.errors import Refusal
from .._base.paths import within
from .._loader import conf
from .._model.changes import Entry, Removal
from . import activation, latest_entries, linker, operation, purge, transaction


@dataclass(frozen=True)
class SwitchOutcome:
    changed: bool
    purged: list[str]
    changes: list[activation.Change]
    remarks: list[str]


def switch(
    removals: Sequence[Removal],
    entries: Sequence[Entry],
    expect: Mapping[str, str],
    *,
    check_mode: bool = False,
    private: bool = False,
    owner: str = "",
    run: str = "",
    entries_key: str = "",
) -> SwitchOutcome:
    """A `private` switch leaves the loader cache alone, unless it takes an earlier one's file away.

    With the id of a `run`, the switch stays open until that run keeps it or goes back; see transaction.py.
    Its entries are then remembered under `entries_key`.
    """
    with operation.opened(read_only=check_mode, owner=owner) as journal:
        # The plan saw the host as an interrupted run left it, so these come before recovery changes it.
        _require_expected(expect)
        purge.require_unchanged(removals)
        recovered = journal.pending() if check_mode else operation.recover(journal)
        # Only recovery can mend a package database that was left half-changed.
        steps = [] if check_mode and journal.interrupted() else purge.plan(removals)
        changes = activation.plan(journal, entries)
        changed, remarks = bool(recovered or steps or changes), []
        if changed and not check_mode:
            if run:
                transaction.begin(journal, run)
                latest_entries.remember(journal, entries, entries_key)
            operation.start(journal)
            if steps:
                linker.refresh(journal)  # before a package's trigger does it unrecorded
            if steps := purge.carry_out(journal, steps):
                changes = activation.plan(journal, entries)  # it may have taken their names or folders away
            remarks = activation.carry_out(journal, changes)
            if steps or not private or any(within(change.path, conf.FOLDER) for change in changes):
                linker.refresh(journal)
            journal.settle()
        return SwitchOutcome(changed, [step.describe() for step in steps], changes, remarks)


def _require_expected(expect: Mapping[str, str]) -> None:
    for path, expected in expect.items():
        digest = ""
        with contextlib.suppress(FileNotFoundError):
            digest = digests.of_file(path)
        if digest != expected:
            raise Refusal(
                f"{path} is not what the plan was made for.",
                "Another run changed this host after it was inspected.",
                "Run the playbook again, so that it plans from what is there now.",
            )
