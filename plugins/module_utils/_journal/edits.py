"""The step that keeps a block in someone else's file.

The file is rewritten in place: it may be a bind mount, and it keeps its other names, attributes and label.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import json
import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass

from .._base.errors import Refusal
from .._base.phrases import some
from .._system import safe_paths
from . import blocks, transfer
from .journal_files import Record, write
from .moves import set_aside
from .steps import Blocked, Step

LARGEST_FILE = 16 * 1024 * 1024
_LOCK_WAIT = 60.0


@dataclass
class Edit(Step):
    KIND = "block"
    ROLE = "activation"

    path: str
    position: str
    content: str
    mode: int
    user: int  # whose privileges reach the file
    absent: bool  # there was no such file
    owner: str = ""  # the stack whose block it is

    @property
    def name(self) -> str:
        return f"{self.position} {self.owner}".strip()

    def describe(self) -> str:
        return f"the {self.position} block in {self.path}"

    def preview(self, host: str) -> tuple[bytes, bytes]:
        """Read-only: the text now, and with the block. Refuses a file that `apply` could not change."""
        try:
            text = self._current(os.O_RDWR)
            wanted = self.inserted(text, host)
            if self.absent and wanted:
                self._require_creatable()
            return text, wanted
        except blocks.Damaged as error:
            raise Refusal(
                f"{self.path} cannot be edited.", f"In it, {error}.", "Delete what is left of them."
            ) from None
        except OSError as error:
            raise Refusal(
                f"{self.path} cannot be edited with the privileges of user {self.user}.",
                f"{error.strerror}.",
                "Make it an ordinary file that this user owns, or a link to one.",
            ) from None

    def inserted(self, text: bytes, host: str) -> bytes:
        return blocks.insert(text, self.name, os.fsencode(self.content), host, self.absent)

    def apply(self, record: Record) -> None:
        with self._locked(os.O_CREAT) as file:
            text = _mend(record, file)
            self._keep_if_edited(record, text)
            _rewrite(record, file, text, self.inserted(text, record.journal.host))

    def obstacles(self, record: Record) -> list[str]:
        try:
            blocks.find(self._current(os.O_RDONLY), self.name)
        except (blocks.Damaged, OSError) as error:
            return [error.strerror or "" if isinstance(error, OSError) else str(error)]
        return []

    def undo(self, record: Record) -> list[str]:
        try:
            with self._locked(0) as file:
                return self._withdraw(record, file)
        except FileNotFoundError:
            return []
        except blocks.Damaged as error:
            raise Blocked(str(error)) from None

    def _withdraw(self, record: Record, file: int) -> list[str]:
        text = _mend(record, file)
        block = blocks.find(text, self.name)
        remarks = self._keep_if_edited(record, text)
        rest = blocks.withdraw(text, block, record.journal.host) if block else text
        if not rest and (block.created if block else self.absent):
            with safe_paths.acting_as(self.user):
                os.unlink(os.path.realpath(self.path))
        else:
            _rewrite(record, file, text, rest)
        if block and (others := sorted(block.hosts - {record.journal.host})):
            remarks.append(f"{self.describe()} stays until the hosts that share it are restored: {some(others)}")
        return remarks

    def _keep_if_edited(self, record: Record, text: bytes) -> list[str]:
        if (block := blocks.find(text, self.name)) and block.edited:
            return [f"{self.describe()} was edited; a copy is in {set_aside(record.journal, [self.path], text)}"]
        return []

    def _require_creatable(self) -> None:
        with safe_paths.acting_as(self.user):
            folder = os.path.dirname(os.path.realpath(self.path))
            if os.path.isdir(folder) and not os.access(folder, os.W_OK, effective_ids=True):
                raise OSError(errno.EACCES, f"It cannot be created in {folder}")

    def _current(self, flags: int) -> bytes:
        try:
            file = self._open(flags)
        except FileNotFoundError:
            return b""
        try:
            return _read(file)
        finally:
            os.close(file)

    def _open(self, flags: int) -> int:
        with safe_paths.acting_as(self.user):
            if flags & os.O_CREAT and not os.path.exists(self.path):
                mask = os.umask(0)
                try:
                    return os.open(self.path, flags | os.O_NONBLOCK, self.mode)
                finally:
                    os.umask(mask)
            handle = os.open(self.path, os.O_PATH)
        try:
            status, name = os.fstat(handle), f"/proc/self/fd/{handle}"
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "It is not an ordinary file")
            # Users make their own authorized_keys read-only, and could as well make it writable again.
            own_but_read_only = status.st_uid == self.user and not status.st_mode & stat.S_IWUSR
            with safe_paths.acting_as(0 if own_but_read_only else self.user):
                return os.open(name, flags & ~os.O_CREAT)
        finally:
            os.close(handle)

    @contextlib.contextmanager
    def _locked(self, flags: int) -> Iterator[int]:
        """The open file, locked against the other hosts that share it."""
        deadline = time.monotonic() + _LOCK_WAIT
        while time.monotonic() < deadline:
            file = self._open(os.O_RDWR | flags)
            try:
                if _try_lock(file) and os.fstat(file).st_nlink:
                    yield file
                    return
            finally:
                os.close(file)
            time.sleep(0.05)
        raise Refusal(f"{self.path} stays locked.", "Another program holds a lock on it.", "End it, and run again.")


def _try_lock(file: int) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read(file: int) -> bytes:
    if (size := os.fstat(file).st_size) > LARGEST_FILE:
        raise OSError(errno.EFBIG, f"It is larger than {LARGEST_FILE >> 20} MiB")
    return os.pread(file, size, 0)


def _rewrite(record: Record, file: int, old: bytes, new: bytes) -> None:
    if old == new:
        return
    intent = f"{record.make_slot()}/rewrite.json"
    write(intent, json.dumps([old.hex(), new.hex()]).encode())
    try:
        _overwrite(file, new)
    except OSError:
        _overwrite(file, old)  # fits where it was
        raise
    os.unlink(intent)


def _overwrite(file: int, text: bytes) -> None:
    written = 0
    while written < len(text):
        written += os.pwrite(file, text[written:], written)
    os.ftruncate(file, len(text))
    os.fsync(file)


def _mend(record: Record, file: int) -> bytes:
    """The file's text, after taking back a rewrite that stopped half-way."""
    text, intent = _read(file), f"{record.slot}/rewrite.json"
    if os.path.exists(intent):
        with open(intent, "rb") as saved:
            old, new = map(bytes.fromhex, json.load(saved))
        if text not in (old, new):
            written = next((at for at, pair in enumerate(zip(text, new)) if pair[0] != pair[1]), len(new))
            if text[written:] == old[written:]:
                _overwrite(file, text := old)
            else:  # edited since; it cannot be told whether it was torn first
                set_aside(record.journal, [os.readlink(f"/proc/self/fd/{file}")], old)
        transfer.delete(intent)
    return text
