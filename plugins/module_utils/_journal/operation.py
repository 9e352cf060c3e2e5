"""One run under the host's lock: recovery first, then steps that are each written ahead."""

from __future__ import annotations

import contextlib
import errno
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from .._base.errors import Refusal
from .._base.paths import escape
from .._base.phrases import some
from .._system import processes
from .._system.programs import FREE_SPACE, Locked
from . import linker
from .alternatives import Alternatives
from .apt_installation import AptInstallation
from .dpkg_removal import DpkgRemoval
from .edits import Edit
from .environment_removal import EnvironmentRemoval
from .job_user import Account
from .journal_files import BEGUN, BLOCKED, DONE, DROPPED, FOLDER, UNDOING, Journal, Record
from .moves import Displacement, Leftover, Move, Version
from .placements import Folder, Parent, Placement, Tree
from .rpms import DnfInstallation, RpmRemoval
from .steps import Blocked, Step

_STEPS: tuple[type[Step], ...] = (
    *(Move, Displacement, EnvironmentRemoval, RpmRemoval, DpkgRemoval, Alternatives, Leftover, Version),
    *(Folder, Placement, Edit, linker.Refresh, Parent, Tree, Account, AptInstallation, DnfInstallation),
)
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
_KINDS = {step.KIND: step for step in _STEPS}
PATIENCE = 300  # seconds; unattended-upgrades takes a few minutes on a new instance
_Result = TypeVar("_Result")


def patiently(work: Callable[[], _Result], seconds: int = PATIENCE) -> _Result:
    """Try again for as long as another program has the package database. Every operation can be repeated."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return work()
        except Locked as locked:
            if time.monotonic() >= deadline:
                waited = f" The run has waited {seconds} s." if seconds else ""
                raise Refusal(locked.problem, locked.cause + waited, locked.remedy) from None
            time.sleep(1)


@contextlib.contextmanager
def opened(*, read_only: bool, name: str = "", owner: str = "") -> Iterator[Journal]:
    """The journal, locked unless read-only. What the system refuses comes out as a `Refusal`."""
    journal = Journal(_KINDS, owner)
    try:
        with (
            explaining(f"The work in {FOLDER}"),
            contextlib.nullcontext(journal.read()) if read_only else journal.locked(name),
        ):
            yield journal
    except Refusal as refusal:
        raise type(refusal)(*map(escape, (refusal.problem, refusal.cause, refusal.remedy))) from None


@contextlib.contextmanager
def explaining(subject: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        named = isinstance(error.filename, str) and not error.filename.startswith("/proc/self/")
        cause = f"{error.strerror}: {error.filename}." if named else f"{error.strerror or error}."
        if error.errno in _NO_SPACE:
            raise Refusal(f"{subject} ran out of disk space.", cause, FREE_SPACE) from None
        raise Refusal(f"{subject} failed.", cause, "Correct that, then run the same playbook again.") from None


def start(journal: Journal) -> None:
    """Call before an operation's first change."""
    linker.remember_cache(journal)
    journal.unsettle()


def perform(journal: Journal, step: Step) -> Record:
    """A step that fails is undone."""
    record = journal.begin(step)
    try:
        finish(record)
    except Refusal:
        abandon(record)
        raise
    return record


def perform_all(journal: Journal, steps: list[Step]) -> list[Record]:
    """All of them, or none."""
    records: list[Record] = []
    try:
        for step in steps:
            records.append(perform(journal, step))
    except (Refusal, OSError):
        for record in reversed(records):
            abandon(record)
        raise
    return records


def finish(record: Record) -> None:
    with explaining(f"The work on {record.step.describe()}"):
        record.step.apply(record)
    record.become(DONE)


def undo(record: Record) -> list[str]:
    record.become(UNDOING)
    try:
        with explaining(f"Undoing {record.step.describe()}"):
            remarks = _undo_or_block(record)
    except Blocked:
        record.become(BLOCKED)
        raise
    record.drop()
    return remarks


def _undo_or_block(record: Record) -> list[str]:
    """One place that cannot be written must not keep the rest from coming back. A full disk stops them all."""
    try:
        return record.step.undo(record)
    except OSError as error:
        if error.errno in _NO_SPACE:
            raise
        raise Blocked(error.strerror or str(error)) from None


def abandon(record: Record) -> None:
    """Undo after a failure. If that fails too, the record waits for the next run, and the first error is the news."""
    with contextlib.suppress(Refusal, Blocked, OSError):
        undo(record)


def recover(journal: Journal) -> bool:
    """Bring every interrupted step to one of its two ends. Returns whether an operation had been interrupted."""
    pending = journal.pending()
    for record in reversed(journal.interrupted()):
        if record.state == DROPPED:
            record.drop()
            continue
        record.step.require_tools()
        if record.state == BEGUN and record.step.RESUMES:
            require_unused(record.step.files() if record.step.ROLE == "purge" else [])
            try:
                finish(record)
                continue
            except Refusal:
                if record.step.ROLE == "activation":  # it may be an update, whose undoing would take the entry away
                    record.become(DONE)
                    continue
        with contextlib.suppress(Blocked):
            undo(record)
    return pending


def require_unused(paths: list[str], otherwise: str = "; or remove nothing, with rankzero_conflicts: shadow") -> None:
    if users := [process for process in processes.mapped_by(paths) if process.pid != os.getpid()]:
        raise Refusal(
            "A running job uses files that would go to the quarantine.",
            some([f"process {one.pid} of {one.user} ({one.command}) maps {one.path}" for one in users], 3) + ".",
            f"Let it end, then run again{otherwise}.",
        )
