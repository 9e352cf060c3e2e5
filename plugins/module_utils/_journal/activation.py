"""Compares the wanted entries with the host and the journal, and makes up the difference."""

from __future__ import annotations

import contextlib
import os
import pwd
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Union, cast

from .._base.errors import Refusal
from .._base.paths import parents, within
from .._model import receipt
from .._model.changes import Entry
from .._system import safe_paths
from . import blocks, operation, transfer
from .edits import LARGEST_FILE, Edit
from .journal_files import BEGUN, DONE, Journal, Record
from .placements import Folder, Placement
from .steps import Blocked, Step

KINDS = ("directory", "file", "link", "links", "block")
Wanted = Union[Folder, Placement, Edit]


@dataclass(frozen=True)
class Change:
    """Makes `step` hold, updating `record` if an earlier switch made one. Without a step, undoes the record."""

    step: Wanted | None
    record: Record | None
    path: str
    before: str
    after: str


def plan(journal: Journal, entries: Sequence[Entry]) -> list[Change]:
    """Read-only: the changes after which the journal's owner has these entries, and no others."""
    active = _active(journal, journal.owner)
    wanted: dict[tuple[str, str], Wanted] = {}
    for entry in _expanded(entries):
        with operation.explaining(f"The work on {entry.path}"):
            step = _step(entry, journal.owner)
        if _key(step) in wanted and not isinstance(step, Folder):
            raise Refusal(f"{entry.path} is listed twice.", "Two entries of one kind name it.", "Leave one out.")
        for folder in map(safe_paths.resolve, reversed(parents(step.path))):  # /home may be a link
            if (folder, "folder") in active or not os.path.lexists(folder):
                wanted.setdefault((folder, "folder"), _parent(folder, entry))
        wanted[_key(step)] = step
    return plan_steps(journal, list(wanted.values()))


def plan_steps(journal: Journal, steps: Sequence[Wanted]) -> list[Change]:
    """What is no longer wanted goes last, so that no link dangles meanwhile. The owner's trial is among that."""
    active, wanted = _active(journal, journal.owner), {_key(step) for step in steps}
    _require_unclaimed(journal, wanted)
    changes = [_compare(journal, step, active.get(_key(step))) for step in steps]
    unwanted = [record for key, record in active.items() if key not in wanted]
    return [*filter(None, changes), *_dropping(unwanted), *without_trial(journal)]


def without_trial(journal: Journal) -> list[Change]:
    return _dropping(list(_active(journal, receipt.trial_owner(journal.owner)).values()))


def in_place(journal: Journal) -> list[Wanted]:
    """The steps that the journal's owner has now."""
    return [cast(Wanted, record.step) for record in _active(journal, journal.owner).values()]


def altered(journal: Journal) -> list[str]:
    """Read-only: those of the owner's files, links and blocks that are no longer as they were written."""
    found = []
    for step in in_place(journal):
        if isinstance(step, Placement) and step.present() != step.fingerprint():
            found.append(step.describe())
        if isinstance(step, Edit):
            before, after = step.preview(journal.host)
            block = blocks.find(before, step.name)
            # A record of format 1 may lag behind a block that another host has updated in a shared home.
            if before != after and (step.owner or block is None or block.edited):
                found.append(step.describe())
    return found


def carry_out(journal: Journal, changes: list[Change]) -> list[str]:
    """Returns remarks for the user."""
    remarks = []
    for change in changes:
        if change.step and change.record:
            change.record.become(BEGUN)
            change.record.step = change.step
            change.record.save()
            operation.finish(change.record)
        elif change.step:
            operation.perform(journal, change.step)
        elif change.record and not hand_over(change.record):
            try:
                remarks += operation.undo(change.record)
            except Blocked as reason:
                remarks.append(f"{change.record.step.describe()} could not be undone: {reason}")
    return remarks


def hand_over(record: Record) -> bool:
    """A folder such as ~/.ssh passes to another owner who has entries in it. Returns whether it did."""
    if record.step.KIND != Folder.KIND:
        return False
    folder = vars(record.step)["path"]
    for other in record.journal.records:
        is_another = other.owner != record.owner and other.step.ROLE == "activation"
        if is_another and within(os.path.realpath(os.path.dirname(vars(other.step)["path"])), folder):
            record.owner = other.owner
            record.save()
            return True
    return False


def _active(journal: Journal, owner: str) -> dict[tuple[str, str], Record]:
    return {
        _key(record.step): record
        for record in journal.records
        if record.owner == owner and record.state in (BEGUN, DONE) and record.step.ROLE == "activation"
    }


def _dropping(records: Sequence[Record]) -> list[Change]:
    return [Change(None, one, vars(one.step)["path"], one.step.describe() + "\n", "") for one in reversed(records)]


def _require_unclaimed(journal: Journal, wanted: set[tuple[str, str]]) -> None:
    for record in journal.records:
        if record.owner != journal.owner and isinstance(record.step, Placement) and _key(record.step) in wanted:
            raise Refusal(
                f"{record.step.path} belongs to the stack in {record.owner}.",
                "Two stacks on one host cannot both have that file.",
                f"Set this one up without it, or run rankzero.stack.restore with rankzero_prefix={record.owner}.",
            )


def _expanded(entries: Sequence[Entry]) -> Iterator[Entry]:
    for entry in entries:
        if entry.kind != "links":
            yield entry
            continue
        for file in sorted(file for file in Path(entry.content).rglob("*") if not file.is_dir()):
            yield replace(entry, kind="link", path=f"{entry.path}/{file.relative_to(entry.content)}", content=str(file))


def _key(step: Step) -> tuple[str, str]:
    return vars(step)["path"], step.name if isinstance(step, Edit) else step.KIND


def _step(entry: Entry, owner: str) -> Wanted:
    safe_paths.require_plain(entry.path)
    if entry.kind not in KINDS or entry.position not in blocks.POSITIONS or f"<<< {blocks.MARK} " in entry.content:
        raise Refusal(
            f"The entry for {entry.path} is not understood.",
            f"Its kind is {entry.kind!r} and its position {entry.position!r}, or its content holds a marker.",
            f"Use one of {KINDS}, and one of {blocks.POSITIONS}.",
        )
    account = _account(entry)
    if entry.kind == "block":
        user = account.pw_uid or safe_paths.steward(entry.path)
        return Edit(entry.path, entry.position, entry.content, entry.mode, user, absent=False, owner=owner)
    path = safe_paths.resolve(entry.path)
    if entry.kind == "directory":
        return Folder(path, entry.mode | (entry.mode & 0o444) >> 2, account.pw_uid, account.pw_gid)
    return Placement(path, entry.kind == "link", entry.content, entry.mode, account.pw_uid, account.pw_gid)


def _account(entry: Entry) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(entry.owner)
    except KeyError:
        raise Refusal(
            f"There is no user {entry.owner!r} to own {entry.path}.",
            "The host has no such account.",
            "Name one that exists.",
        ) from None


def _parent(folder: str, entry: Entry) -> Folder:
    """A missing folder belongs to the entry's owner only within that owner's own folders."""
    account = _account(entry)
    ids = (account.pw_uid, account.pw_gid) if safe_paths.steward(folder) == account.pw_uid or os.geteuid() else (0, 0)
    return Folder(folder, 0o755, *ids)


def _compare(journal: Journal, step: Wanted, record: Record | None) -> Change | None:
    if isinstance(step, Edit):
        with safe_paths.acting_as(step.user):
            step = replace(step, absent=not os.path.exists(step.path))
        before, after = step.preview(journal.host or "this-host")
        # In a shared home, another host may have written it already.
        is_recorded = record is not None and vars(record.step)["content"] == step.content
        if before == after and (is_recorded or not blocks.find(before, step.name)):
            return None
        return Change(step, record, step.path, os.fsdecode(before), os.fsdecode(after))
    if isinstance(step, Folder):
        with safe_paths.acting_as(step.uid if safe_paths.steward(step.path) == step.uid else 0):
            if os.path.isdir(step.path):
                return None
            if os.path.lexists(step.path):
                raise Refusal(f"{step.path} has to be a folder.", "Something else has that name.", "Move it away.")
        return Change(step, record, step.path, "", "a folder\n")
    present = step.present()
    if present == step.fingerprint() and (record is None or vars(record.step)["content"] == step.content):
        return None
    if transfer.is_folder(step.path):
        raise Refusal(f"{step.path} has to be a file or a link.", "A folder has that name.", "Move it away.")
    if record and isinstance(earlier := record.step, Placement):
        versions = [version for version in (*earlier.versions, earlier.fingerprint()) if version == present]
        step = replace(step, original=earlier.original, versions=versions)
    else:
        step = replace(step, original=present, versions=[])
    return Change(step, record, step.path, _shown(step.path), f"-> {step.content}\n" if step.is_link else step.content)


def _shown(path: str) -> str:
    if os.path.islink(path):
        return f"-> {os.readlink(path)}\n"
    with contextlib.suppress(OSError), open(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return os.fsdecode(file.read(LARGEST_FILE) or b"")
    return ""
