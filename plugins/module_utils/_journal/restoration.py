"""Replays the journal backwards."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from .._base.phrases import size, some
from .._model.layout import BUILD_CACHE
from . import activation, latest_entries, linker, operation, prefixes, transaction, transfer
from .journal_files import BLOCKED, DONE, DROPPED, FOLDER, Journal, Record
from .placements import Tree
from .steps import Blocked

_ROLES = ("purge", "activation", "preparation")


@dataclass
class RestoreOutcome:
    changed: bool = False
    undone: dict[str, list[str]] = field(default_factory=lambda: {role: [] for role in _ROLES})
    remarks: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # what still takes space, and how to free it
    problems: list[str] = field(default_factory=list)

    def summary(self, check_mode: bool) -> list[str]:
        back, out = ("Would put back", "Would take out") if check_mode else ("Put back", "Took out")
        count = len(self.undone["activation"])
        lines = [
            *(f"{back} {what}" for what in self.undone["purge"]),
            *([f"{out} the activation ({count} files, links, folders and blocks)"] if count else []),
            *(f"{out} {what}" for what in self.undone["preparation"]),
        ]
        lines = lines or ["Nothing was undone." if self.problems else "There is nothing to undo."]
        return [*lines, *(f"Note: {remark}" for remark in (*self.remarks, *self.left))]

    def complaint(self, check_mode: bool) -> str:
        lines = [
            f"Not everything {'can' if check_mode else 'could'} be put back. The rest is not affected.",
            *(f"  Cause:  {problem}" for problem in self.problems),
            "  Remedy: Do as each cause says, or move away what is in the way, and restore again. Or give up the",
            "          saved copies: run rankzero.stack.quarantine with -e rankzero_quarantine_empty=leftovers.",
        ]
        return "\n".join(lines) if self.problems else ""


def restore(prefix: str = "", *, check_mode: bool = False) -> RestoreOutcome:
    outcome = RestoreOutcome()
    with operation.opened(read_only=check_mode or not os.path.exists(FOLDER)) as journal:
        journal.owner = prefix or prefixes.unnamed(journal)
        outcome.changed = journal.pending()
        if not check_mode:
            _tidy(journal)
        records = prefixes.to_restore(journal)[::-1]
        # A package manager that was cut short has to be put right before any other step calls it.
        records.sort(key=lambda record: record.state in (DONE, BLOCKED) or record.step.KIND not in ("dpkg", "apt"))
        for record in records:
            record.step.require_tools()
            if isinstance(record.step, Tree):
                operation.require_unused(record.step.additions(), otherwise="")
        if records and not check_mode:
            journal.unsettle()
        for record in records:
            _undo(record, outcome, check_mode)
        if journal.pending() and not check_mode:
            transaction.forget(journal)
            latest_entries.forget(journal)
            linker.restore_cache(journal)
            journal.settle()
        outcome.left = _what_is_left(journal)
    return outcome


def _what_is_left(journal: Journal) -> list[str]:
    remarks = []
    if others := [prefix for prefix in prefixes.prefixes(journal) if prefix != journal.owner]:
        remarks.append(
            f"the stack in {some(others, None)} stays, and with it the packages and accounts that site added. "
            "To restore that too, name it in rankzero_prefix"
        )
    if set_aside := sum(transfer.size(one.slot) for one in journal.records if one.step.ROLE == "leftover"):
        remarks.append(
            f"{size(set_aside)} are left in {journal.quarantine}. Take out what is yours, then free them with "
            "`ansible-playbook -i INVENTORY rankzero.stack.quarantine -e rankzero_quarantine_empty=leftovers`"
        )
    if os.geteuid() == 0 and not others and os.path.isdir(BUILD_CACHE):
        remarks.append(
            f"{size(transfer.size(BUILD_CACHE))} are left in {BUILD_CACHE}, to speed up the next build. "
            f"`rm -r {BUILD_CACHE}` frees them"
        )
    return remarks


def _tidy(journal: Journal) -> None:
    for record in journal.interrupted():
        if record.state == DROPPED:
            record.drop()
        elif record.step.ROLE == "leftover":
            operation.finish(record)


def _undo(record: Record, outcome: RestoreOutcome, check_mode: bool) -> None:
    step, was_blocked = record.step, record.state == BLOCKED
    try:
        if check_mode:
            if not _is_covered(record) and (found := step.obstacles(record)):
                raise Blocked(some(found))
        elif not activation.hand_over(record):
            outcome.remarks += operation.undo(record)
    except Blocked as reason:
        outcome.changed |= reason.progress or not was_blocked
        kept = f" The saved copy is in {record.slot}." if os.path.isdir(record.slot) and os.listdir(record.slot) else ""
        outcome.problems.append(f"{step.describe()}: {reason}.{kept}")
        return
    outcome.changed = True
    if step.ROLE in outcome.undone:
        outcome.undone[step.ROLE].append(step.describe())


def _is_covered(record: Record) -> bool:
    """Whether a later step will have cleared or rebuilt the place by then, so that check mode cannot judge it."""
    later = [one.step for one in record.journal.records if one.number > record.number and one.step.ROLE != "leftover"]
    places = {vars(step)["path"] for step in later if step.KIND == "placement"}
    places.update(path for step in later for path in step.files())
    return any(path in places or (os.path.dirname(path) in places) for path in record.step.files())
