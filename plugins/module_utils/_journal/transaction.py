"""A switch stays open until every host of its run has passed. Until then, it can be taken back."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any, cast

from .._base import digests
from .._base.errors import Refusal
from .._base.paths import within
from .._loader import conf
from .._system import ssh_key
from . import activation, journal_files, linker, operation, transfer
from .journal_files import Journal
from .steps import Blocked

_RUNS_REMEMBERED = 20


@dataclass
class State:
    """Of one stack on this host."""

    open_run: str = ""
    activation: list[dict[str, Any]] = field(default_factory=list)  # the steps that were in place before that run
    records: list[int] = field(default_factory=list)  # the numbers of all records before it
    kept_runs: list[str] = field(default_factory=list)  # a host that missed the verdict learns it from the others


def state(journal: Journal) -> State:
    if not os.path.exists(_file(journal)):
        return State()
    with journal_files.understanding(_file(journal)) as fields:
        return State(**fields)


def read(prefix: str) -> State:
    with operation.opened(read_only=True, owner=prefix) as journal:
        return state(journal)


def begin(journal: Journal, run: str) -> None:
    found = state(journal)
    if found.open_run == run:  # it had to wait for a package manager, and starts again
        return
    if found.open_run:
        raise Refusal("Another run is switching this host.", "Its switch is still open.", "Wait, then run again.")
    steps = [journal_files.fields_of(step) for step in activation.in_place(journal)]
    _save(journal, State(run, steps, [record.number for record in journal.records], found.kept_runs))


def keep(prefix: str, run: str) -> None:
    with operation.opened(read_only=False, owner=prefix) as journal:
        found = state(journal)
        if found.open_run != run:
            raise Refusal("Its switch was taken back meanwhile.", "Another run changed this host.", "Run again.")
        _save(journal, State(kept_runs=[*found.kept_runs, run][-_RUNS_REMEMBERED:]))
        ssh_key.keep(prefix)


def go_back(prefix: str, run: str) -> bool:
    """Take out the trial, and undo the switch if `run` began one. Returns whether it had."""
    with operation.opened(read_only=False, owner=prefix) as journal:
        found = state(journal)
        has_switched = found.open_run == run
        if has_switched:
            _undo_switch(journal, found)
        else:
            activation.carry_out(journal, activation.without_trial(journal))
        ssh_key.retire_waiting(prefix)
        return has_switched


def settle(prefix: str, kept_elsewhere: Collection[str]) -> str:
    """End a switch that an earlier run left open, as the other hosts did. Returns kept, undone or nothing."""
    run = read(prefix).open_run
    if not run:
        return ""
    if run in kept_elsewhere:
        keep(prefix, run)
        return "kept"
    go_back(prefix, run)
    return "undone"


def forget(journal: Journal) -> None:
    transfer.delete(_file(journal))


def _undo_switch(journal: Journal, found: State) -> None:
    operation.recover(journal)
    new = [one for one in journal.records if one.owner == journal.owner and one.number not in found.records]
    purged = [record for record in new if record.step.ROLE in ("purge", "bookkeeping")]
    for record in purged:
        record.step.require_tools()
    changes = activation.plan_steps(
        journal, [cast(activation.Wanted, journal.step_from(one)) for one in found.activation]
    )
    journal.unsettle()
    activation.carry_out(journal, changes)
    obstacles = []
    for record in reversed(purged):
        try:
            operation.undo(record)
        except Blocked as reason:
            obstacles.append(f"{record.step.describe()}: {reason}.")
    if purged or any(within(change.path, conf.FOLDER) for change in changes):
        linker.restore_cache(journal)
    journal.settle()
    if obstacles:
        remedy = "Clear that away and run again; the saved copies are in the quarantine."
        raise Refusal("Not everything that was purged could be put back.", " ".join(obstacles), remedy)
    _save(journal, State(kept_runs=found.kept_runs))


def _save(journal: Journal, new: State) -> None:
    journal_files.write_document(_file(journal), asdict(new))


def _file(journal: Journal) -> str:
    return f"{journal.steps}/switch-{digests.key(journal.owner)}.json"
