"""The state folder: its lock, its format, and one record for each step.

A record's state is the suffix of its file name, so that changing it is atomic and needs no free space.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import json
import os
import pwd
import re
import secrets
import socket
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._base.errors import Refusal
from . import format_1, transfer
from .steps import Step

# A run without root keeps its own, for each of the hosts that may share the home.
_OWN_FOLDER = f"{pwd.getpwuid(os.geteuid()).pw_dir}/.local/state/rankzero/{socket.gethostname()}"
FOLDER = os.path.realpath(_OWN_FOLDER) if os.geteuid() else "/var/lib/rankzero"
FORMAT = 2

BEGUN, DONE, UNDOING, BLOCKED, DROPPED = "begun", "done", "undoing", "blocked", "dropped"
_RECORD = re.compile(rf"(\d+)\.({BEGUN}|{DONE}|{UNDOING}|{BLOCKED}|{DROPPED})")


@dataclass
class Record:
    journal: Journal
    number: int
    state: str
    step: Step
    owner: str = ""  # the prefix of the stack that it was done for, or that stack's trial

    @property
    def slot(self) -> str:
        """The folder of the quarantine in which the step keeps things."""
        return f"{self.journal.quarantine}/{self.number:06}"

    def save(self) -> None:
        write_document(self._file(self.state), {**fields_of(self.step), "owner": self.owner})

    def become(self, state: str) -> None:
        os.rename(self._file(self.state), self._file(state))
        self.state = state
        transfer.sync(self.journal.steps)

    def make_slot(self) -> str:
        os.makedirs(self.slot, 0o700, exist_ok=True)
        transfer.sync(self.journal.quarantine)
        return self.slot

    def drop(self) -> None:
        """Forget the step, and delete what it holds."""
        self.become(DROPPED)
        transfer.delete(self.slot)
        os.unlink(self._file(DROPPED))
        self.journal.records.remove(self)

    def _file(self, state: str) -> str:
        return f"{self.journal.steps}/{self.number:06}.{state}"


class Journal:
    """Reading needs no lock and writes nothing; everything else happens inside `locked`."""

    def __init__(self, kinds: Mapping[str, type[Step]], owner: str = "") -> None:
        self.owner = owner  # of the steps that begin now
        self.folder = FOLDER
        self.steps = f"{FOLDER}/journal"
        self.quarantine = f"{FOLDER}/quarantine"
        self.host = ""  # tells this host's marks from those of others on a shared file system
        self.records: list[Record] = []
        self._kinds = kinds
        self._format = FORMAT
        self._header = f"{FOLDER}/journal.json"
        self._unsettled = f"{self.steps}/unsettled"

    def read(self) -> Journal:
        self.records = []
        if os.path.exists(self._header):
            with understanding(self._header) as header:
                if header["format"] > FORMAT:
                    raise Refusal(
                        f"The journal in {self.folder} has format {header['format']}.",
                        f"A newer release of rankzero.stack wrote it; this one reads format {FORMAT}.",
                        "Upgrade the collection.",
                    )
                self.host, self._format = header["host"], header["format"]
        names = os.listdir(self.steps) if os.path.isdir(self.steps) else []
        for found in filter(None, map(_RECORD.fullmatch, sorted(names))):
            with understanding(f"{self.steps}/{found[0]}") as fields:
                step = self.step_from(fields)
                self.records.append(Record(self, int(found[1]), found[2], step, fields.get("owner", "")))
        if self._format == 1:
            format_1.assign_owners(self.records)
        return self

    def step_from(self, fields: Mapping[str, Any]) -> Step:
        return self._kinds[fields["kind"]](**fields["step"])

    @contextlib.contextmanager
    def locked(self, name: str = "") -> Iterator[Journal]:
        os.makedirs(self.folder, 0o755, exist_ok=True)
        lock = os.open(f"{self.folder}/lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refusal(
                    "Another run is changing this host.",
                    f"It holds {self.folder}/lock.",
                    "Wait for it to end, then run again. The lock ends with its process; do not delete the file.",
                ) from None
            self.read()
            for folder in (self.steps, self.quarantine):
                os.makedirs(folder, 0o700, exist_ok=True)
            if not self.host:
                name = name or re.sub(r"[^\w-]", "-", socket.gethostname().split(".")[0])
                self.host = f"{name}.{secrets.token_hex(3)}"
                self._save_header()
            if self._format < FORMAT:
                for record in self.records:
                    record.save()
                self._save_header()
            yield self
        finally:
            os.close(lock)

    def begin(self, step: Step) -> Record:
        """Write the step ahead of its first change."""
        slots = [int(name) for name in os.listdir(self.quarantine) if name.isdigit()]
        number = max([0, *slots, *(record.number for record in self.records)]) + 1
        record = Record(self, number, BEGUN, step, self.owner)
        record.save()
        self.records.append(record)
        return record

    def unsettle(self) -> None:
        """Note that an operation is under way, so that the next run refreshes the loader cache if this one dies."""
        os.close(os.open(self._unsettled, os.O_WRONLY | os.O_CREAT, 0o600))
        transfer.sync(self.steps)

    def settle(self) -> None:
        transfer.delete(self._unsettled)

    def interrupted(self) -> list[Record]:
        return [record for record in self.records if record.state in (BEGUN, UNDOING, DROPPED)]

    def pending(self) -> bool:
        return os.path.exists(self._unsettled) or bool(self.interrupted())

    def _save_header(self) -> None:
        write(self._header, json.dumps({"format": FORMAT, "host": self.host}).encode(), 0o644)
        self._format = FORMAT


def fields_of(step: Step) -> dict[str, Any]:
    return {"kind": step.KIND, "step": dataclasses.asdict(step)}


def write_document(path: str, document: Mapping[str, Any]) -> None:
    """Names are stored as their own bytes, so that a run in another locale finds the same files."""
    write(path, os.fsencode(json.dumps(document, indent=1, ensure_ascii=False)))


def write(path: str, content: bytes, mode: int = 0o600) -> None:
    """Replace a file in one of root's own folders: atomically, and on disk when this returns."""
    partial = f"{path}~"  # as ldconfig names its own, so that it clears away one that a kill left beside its cache
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        os.rename(partial, path)
    finally:
        transfer.delete(partial)
    transfer.sync(os.path.dirname(path))


@contextlib.contextmanager
def understanding(path: str) -> Iterator[Any]:
    try:
        with open(path, "rb") as file:
            yield json.loads(os.fsdecode(file.read()))
    except (ValueError, KeyError, TypeError) as error:
        raise Refusal(
            f"The journal's file {path} cannot be understood.",
            f"It is damaged, or from a newer release of rankzero.stack ({error!r}).",
            "Upgrade the collection, or put the file back from a backup. The quarantine has not been touched.",
        ) from None
