"""What the steps of this run took and found, for its report. Each task is a process of its own, so it is a file."""

from __future__ import annotations

import json
from pathlib import Path

from ansible import constants

from .._report.of_run import LogEntry


def folder() -> Path:
    """Ansible makes one for each run, keeps it from other users, and removes it at the end."""
    return Path(constants.DEFAULT_LOCAL_TMP)


def add(entry: LogEntry) -> None:
    with (folder() / "rankzero-run-log").open("ab", buffering=0) as file:
        file.write(json.dumps(entry).encode() + b"\n")


def read() -> list[LogEntry]:
    """The entries so far. Another host may be in the middle of writing its line."""
    lines = (folder() / "rankzero-run-log").read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines]


def take() -> list[LogEntry]:
    """A later role of the same playbook starts afresh."""
    entries = read()
    (folder() / "rankzero-run-log").unlink()
    return entries
