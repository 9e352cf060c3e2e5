"""The stacks that one journal serves, and which records are whose."""

from __future__ import annotations

from .._base.errors import Refusal
from .._base.phrases import some
from .._model import layout, receipt
from . import operation
from .journal_files import DROPPED, Journal, Record
from .placements import Tree


def prefixes(journal: Journal) -> list[str]:
    return sorted({prefix for record in journal.records if (prefix := _prefix(record))})


def beside(prefix: str) -> list[str]:
    """Read-only: the prefixes of this host's other stacks."""
    with operation.opened(read_only=True) as journal:
        return [other for other in prefixes(journal) if other != prefix]


def unnamed(journal: Journal) -> str:
    """The stack that is meant if none is named: the one in the usual place, or the host's only one."""
    found = prefixes(journal)
    if not found or layout.USUAL_PREFIX in found:
        return layout.USUAL_PREFIX
    if len(found) > 1:
        cause = f"This host has stacks in {some(found, None)}."
        raise Refusal("Which stack is to be restored?", cause, "Set rankzero_prefix to one of them.")
    return found[0]


def to_restore(journal: Journal) -> list[Record]:
    """The records of the journal's owner. Packages and accounts may serve any stack, so they go with the last."""
    records = [one for one in journal.records if one.step.ROLE != "leftover" and one.state != DROPPED]
    others = [prefix for prefix in prefixes(journal) if prefix != journal.owner]
    if not others:
        return records
    roles = ["activation", "preparation"]
    if not any(_claims_system(prefix) for prefix in others):  # else what was purged would conflict with that one
        roles += ["purge", "bookkeeping"]
    of_stack = (one for one in records if one.owner in (journal.owner, receipt.trial_owner(journal.owner)))
    return [one for one in of_stack if one.step.ROLE in roles and (one.step.ROLE != "preparation" or _prefix(one))]


def _prefix(record: Record) -> str:
    """That of the stack which the record is a piece of; empty for one that serves the host."""
    is_piece = record.step.ROLE == "activation" or isinstance(record.step, Tree)
    return record.owner.partition(" ")[0] if is_piece else ""


def _claims_system(prefix: str) -> bool:
    active = receipt.read(prefix)
    return bool(active and active["settings"]["activation"] == "system")
