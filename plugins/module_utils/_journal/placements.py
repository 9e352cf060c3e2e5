"""Steps that make folders, files and links of our own."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._base.phrases import some
from .._system import mounts, safe_paths
from . import transfer
from .journal_files import Record
from .moves import set_aside
from .steps import Blocked, Step


@dataclass
class Folder(Step):
    KIND = "folder"
    ROLE = "activation"

    path: str
    mode: int = 0o755
    uid: int = 0
    gid: int = 0

    def describe(self) -> str:
        return f"the folder {self.path}"

    def apply(self, record: Record) -> None:
        with _reaching(self.path, self.uid) as name:
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, 0o700)
            with safe_paths.inside(name) as folder:
                if os.stat(folder).st_uid in (os.geteuid(), self.uid):
                    os.chown(folder, self.uid, self.gid)
                    os.chmod(folder, self.mode)

    def undo(self, record: Record) -> list[str]:
        try:
            with _reaching(self.path, self.uid) as name:
                os.rmdir(name)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENOTEMPTY, errno.EBUSY):
                raise
        in_tree = any(isinstance(other.step, Tree) and other.step.holds(self.path) for other in record.journal.records)
        return [f"{self.path} stays, since it is not empty"] if transfer.is_folder(self.path) and not in_tree else []


@dataclass
class Parent(Folder):
    """A missing folder above a tree."""

    KIND = "parent"
    ROLE = "preparation"


@dataclass
class Tree(Folder):
    """A folder that is filled without the journal. Undoing it sets aside whatever is new in it."""

    KIND = "tree"
    ROLE = "preparation"

    # The names that it held already; None if it did not exist.
    found: list[str] | None = None

    def holds(self, path: str) -> bool:
        return path.startswith(self.path + "/")

    def apply(self, record: Record) -> None:
        if self.found is None or not os.path.lexists(self.path):
            super().apply(record)

    def obstacles(self, record: Record) -> list[str]:
        return [f"{mount} is a mount point" for path in self.additions() for mount in mounts.inside(path)]

    def undo(self, record: Record) -> list[str]:
        if found := self.obstacles(record):
            raise Blocked(some(found))
        remarks = []
        if additions := self.additions():
            remarks.append(f"what {self.path} held is set aside in {set_aside(record.journal, additions)}")
        return remarks + (super().undo(record) if self.found is None else [])

    def additions(self) -> list[str]:
        names = os.listdir(self.path) if transfer.is_folder(self.path) else []
        return [f"{self.path}/{name}" for name in sorted(set(names) - set(self.found or []))]


@dataclass
class Placement(Step):
    """A file or a link. Whatever had its name before is held as `<slot>/original`."""

    KIND = "placement"
    ROLE = "activation"

    path: str
    is_link: bool
    content: str
    mode: int
    uid: int
    gid: int
    # The fingerprint of what had the name before, and those of the versions that we placed there.
    original: str = ""
    versions: list[str] = field(default_factory=list)

    def describe(self) -> str:
        return f"the {'link' if self.is_link else 'file'} {self.path}"

    def fingerprint(self) -> str:
        mode = stat.S_IFLNK | 0o777 if self.is_link else stat.S_IFREG | self.mode
        return f"{mode:o}:{self.uid}:{self.gid}:{hashlib.sha256(os.fsencode(self.content)).hexdigest()}"

    def present(self) -> str:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), _reaching(self.path, self.uid) as name:
            return transfer.fingerprint(name)
        return ""

    def apply(self, record: Record) -> None:
        held = f"{record.slot}/original"
        with _reaching(self.path, self.uid) as name:
            self._write(_draft(name, record))
        if self.original and not os.path.lexists(held) and self.present() in ("", self.original):
            record.make_slot()
            transfer.take(self.path, held, _tag(record))
        elif self._is_foreign():
            set_aside(record.journal, [self.path])
        with _reaching(self.path, self.uid) as name:
            os.rename(_draft(name, record), name)
            transfer.sync(os.path.dirname(name) or "/")

    def obstacles(self, record: Record) -> list[str]:
        return transfer.obstacles(f"{record.slot}/original", self.path) if self._is_foreign() else []

    def undo(self, record: Record) -> list[str]:
        present = self.present()
        ours = present != self.original and present in (self.fingerprint(), *self.versions)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), _reaching(self.path, self.uid) as name:
            transfer.delete(_draft(name, record))
            if ours:
                os.unlink(name)
        if self.original:
            if found := transfer.put_back(f"{record.slot}/original", self.path, _tag(record)):
                raise Blocked(some(found))
        elif self._is_foreign():
            return [f"{self.path} was changed by someone else, and is in {set_aside(record.journal, [self.path])}"]
        return []

    def _is_foreign(self) -> bool:
        return self.present() not in ("", self.fingerprint(), *self.versions)

    def _write(self, draft: str) -> None:
        transfer.delete(draft)
        if self.is_link:
            os.symlink(self.content, draft)
            os.lchown(draft, self.uid, self.gid)
            return
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(os.fsencode(self.content))
            file.flush()
            os.fchown(file.fileno(), self.uid, self.gid)
            os.fchmod(file.fileno(), self.mode)
            os.fsync(file.fileno())


def _tag(record: Record) -> str:
    return f"{record.journal.host}-{record.number}"


def _draft(name: str, record: Record) -> str:
    return os.path.join(os.path.dirname(name), f".rankzero-{_tag(record)}.new")


@contextlib.contextmanager
def _reaching(path: str, uid: int) -> Iterator[str]:
    """What a user gets in their own folders is made with their privileges."""
    with (
        safe_paths.acting_as(uid if uid and safe_paths.steward(os.path.dirname(path)) == uid else 0),
        safe_paths.pinned(path) as name,
    ):
        yield name
