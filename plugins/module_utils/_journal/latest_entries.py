"""Remembers the entries of a stack's latest switch, so that inspecting a host can rehearse that switch again.

If the next plan has the same entries, the controller then knows without another call that nothing would change.
The host is compared with them anew each time, so it does no harm if they are out of date.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict

from .._base import digests
from .._base.errors import Refusal
from .._model.changes import Entry
from . import activation, journal_files, operation, transfer
from .journal_files import Journal


def remember(journal: Journal, entries: Sequence[Entry], key: str) -> None:
    """`key` stands for the entries as the controller sent them."""
    journal_files.write_document(_file(journal), {"key": key, "entries": [asdict(entry) for entry in entries]})


def key_if_in_place(prefix: str) -> str:
    """Read-only. Empty unless a switch to those entries would change nothing."""
    # A refusal may be about an entry that is no longer wanted. If not, the rehearsal of the real ones repeats it.
    with contextlib.suppress(Refusal), operation.opened(read_only=True, owner=prefix) as journal:
        if os.path.exists(_file(journal)):
            with journal_files.understanding(_file(journal)) as latest:
                key, entries = str(latest["key"]), [Entry(**fields) for fields in latest["entries"]]
            if not activation.plan(journal, entries):
                return key
    return ""


def forget(journal: Journal) -> None:
    transfer.delete(_file(journal))


def _file(journal: Journal) -> str:
    return f"{journal.steps}/entries-{digests.key(journal.owner)}.json"
