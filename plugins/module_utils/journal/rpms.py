"""Steps for rpm packages.

An installed package cannot be turned back into its .rpm. So its files are moved, and its header is taken out of the
database and put in again, signature and all. No scriptlet runs in either direction.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .. import commands
from ..errors import Refusal
from ..phrases import one_line, some
from . import moves, places, transfer
from .steps import Blocked, Locked, Step, call
from .store import Record, write

_NAME, _VERSION, _RELEASE, _ARCH, _FOLDER_OF_FILE, _FILE_NAMES, _FOLDERS = 1000, 1001, 1002, 1022, 1116, 1117, 1118


class Header:
    """One package of `rpmdb --exportdb`: 8 bytes of magic, two counts, an index of tags, and their values."""

    def __init__(self, export: bytes, start: int) -> None:
        tags, size = struct.unpack_from(">II", export, start + 8)
        self._values = 16 + 16 * tags
        self.blob = export[start : start + self._values + size]
        rows = struct.iter_unpack(">I4xiI", self.blob[16 : self._values])
        self._index = {tag: (self._values + offset, count) for tag, offset, count in rows}
        self.name, version, release, self.arch = (
            "".join(self._strings(tag)) for tag in (_NAME, _VERSION, _RELEASE, _ARCH)
        )
        self.label = f"{self.name}-{version}-{release}.{self.arch}"

    def paths(self) -> list[str]:
        at, count = self._index.get(_FOLDER_OF_FILE, (0, 0))
        folders, numbers = self._strings(_FOLDERS), struct.unpack_from(f">{count}I", self.blob, at)
        return [folders[number] + name for number, name in zip(numbers, self._strings(_FILE_NAMES))]

    def _strings(self, tag: int) -> list[str]:
        at, count = self._index.get(tag, (0, 0))
        return [os.fsdecode(value) for value in self.blob[at:].split(b"\0", count)[:count]]


@dataclass
class RpmRemoval(moves.Move):
    KIND = "rpm"

    packages: dict[str, str] = field(default_factory=dict)  # name-version-release.architecture: name.architecture

    def describe(self) -> str:
        return "rpm: " + ", ".join(self.packages)

    def require_tools(self) -> None:
        _require_unlocked()

    def apply(self, record: Record) -> None:
        present = [header for header in _headers() if header.label in self.packages]
        for header in present:
            write(f"{record.make_slot()}/{header.label}.header", header.blob)
        super().apply(record)
        if present:
            call(["rpm", "--erase", "--justdb", "--noscripts", "--notriggers", *(header.label for header in present)])

    def obstacles(self, record: Record) -> list[str]:
        rivals = [one for one in _headers() if f"{one.name}.{one.arch}" in self.packages.values()]
        if not (newer := [one.label for one in rivals if one.label not in self.packages]):
            return super().obstacles(record)
        if {f"{one.name}.{one.arch}" for one in rivals} == set(self.packages.values()):
            return []
        rest = " ".join(sorted(set(self.packages.values()) - {f"{one.name}.{one.arch}" for one in rivals}))
        return [f"{some(newer)} has been installed since. Run `dnf install {rest}`, and restore again"]

    def undo(self, record: Record) -> list[str]:
        if found := self.obstacles(record):
            raise Blocked(some(found))
        present = installed()
        if successors := [
            label for label, name in present.items() if name in self.packages.values() and label not in self.packages
        ]:
            held = [record.slot] if os.path.isdir(record.slot) else []
            where = f"; the saved files are set aside in {moves.set_aside(record.journal, held)}" if held else ""
            return [f"{some(successors, None)} has been installed since, and stays{where}"]
        super().undo(record)
        for label in sorted(set(self.packages) - {header.label for header in _headers()}):
            with open(f"{record.slot}/{label}.header", "rb") as file:
                call(["rpmdb", "--importdb"], stdin=os.fsdecode(file.read()))
        return self._catch_up()

    def _catch_up(self) -> list[str]:
        """What they need may have been updated meanwhile. dnf may then update them to match, but nothing else."""
        names = sorted(self.packages.values())
        if not _unmet(names):
            return []
        if shutil.which("dnf", path=commands.SYSTEM_PATH):
            commands.run(
                ["dnf", "upgrade", "--assumeyes", "--nobest", f"--setopt=includepkgs={','.join(names)}", *names]
            )
        if unmet := _unmet(names):
            return [f"{unmet}. To mend that, run `dnf distro-sync {' '.join(names)}`"]
        updated = [label for label, name in installed().items() if name in names and label not in self.packages]
        return [f"{some(updated, None)} came from the host's repositories: the saved version no longer fitted"]


@dataclass
class DnfInstallation(Step):
    KIND = "dnf"
    ROLE = "preparation"
    RESUMES = False

    wanted: list[str]
    before: dict[str, str]  # as in `RpmRemoval.packages`
    added: dict[str, str] | None = None  # known once dnf has ended
    source: list[str] = field(default_factory=list)  # dnf's arguments for files in place of its repositories
    automatic: list[str] = field(default_factory=list)  # what dnf added as a dependency, as name.architecture

    def describe(self) -> str:
        return some(self.wanted)

    def require_tools(self) -> None:
        _require_unlocked()

    def apply(self, record: Record) -> None:
        try:
            options = ["--assumeyes", "--setopt=install_weak_deps=False", "--nobest"]
            call(["dnf", "install", *options, *(self.source or self.wanted)])
        finally:
            self.added = self._added()
            record.save()
        self.automatic = sorted(set(self.added.values()) - _asked_for())
        record.save()

    def undo(self, record: Record) -> list[str]:
        added, present, earlier = self._added(), installed(), set(self.before.values())
        upgraded = [label for label, name in added.items() if name in earlier]
        leaving = [label for label, name in present.items() if name in added.values() and name not in earlier]
        remarks = [f"the upgrade to {some(upgraded, None)} stays"] if upgraded else []
        claimed = _asked_for().intersection(self.automatic) if self.automatic else set()
        remarks += [
            f"{one} stays installed: it was asked for by name since" for one in leaving if present[one] in claimed
        ]
        leaving = [label for label in leaving if present[label] not in claimed]
        while leaving and (trial := commands.run(["rpm", "--erase", "--test", *leaving])).returncode:
            wants = [line.split()[0] for line in trial.stderr.splitlines() if " is needed by " in line]
            providers = commands.run(["rpm", "--query", "--whatprovides", *wants]).stdout.split() if wants else []
            if not (needed := [label for label in leaving if label in providers]):
                raise Blocked(one_line(trial.stderr))
            remarks.append(f"{some(needed, None)} stays installed: something installed since needs it")
            leaving = [label for label in leaving if label not in needed]
        if leaving:
            call(["rpm", "--erase", *leaving])
        return remarks

    def _added(self) -> dict[str, str]:
        if self.added is not None:
            return self.added
        return {label: name for label, name in installed().items() if label not in self.before}


def installed() -> dict[str, str]:
    return {header.label: f"{header.name}.{header.arch}" for header in _headers() if header.name != "gpg-pubkey"}


def missing(names: Sequence[str]) -> list[str]:
    return [name for name in names if commands.run(["rpm", "--query", "--whatprovides", name]).returncode]


def plan_removal(names: Iterable[str]) -> RpmRemoval | None:
    headers, wanted = list(_headers()), set(names)
    targets = [one for one in headers if wanted & {one.name, f"{one.name}.{one.arch}", one.label}]
    if not targets:
        return None
    if (trial := commands.run(["rpm", "--erase", "--test", *(one.label for one in targets)])).returncode:
        raise Refusal(
            f"rpm will not remove {some([one.name for one in targets])}.",
            one_line(trial.stderr)[:1000],
            "Run the playbook again, so that it plans from what is installed now.",
        )
    own = {path for one in targets for path in one.paths()}
    own.difference_update(path for one in headers if one not in targets for path in one.paths())
    real = sorted({places.resolve(path) for path in own if os.path.lexists(path)})
    files = [path for path in real if not transfer.is_folder(path)]
    return RpmRemoval(
        paths=files,
        identities=moves.identities_of(files),
        emptied=[path for path in reversed(real) if transfer.is_folder(path)],
        packages={one.label: f"{one.name}.{one.arch}" for one in targets},
    )


def _unmet(names: list[str]) -> str:
    check = commands.run(["rpm", "--verify", "--nofiles", "--noscripts", *names])
    return one_line(check.stdout) if check.returncode else ""


def _asked_for() -> set[str]:
    """As name.architecture, the packages that dnf does not hold to be mere dependencies."""
    query = ["repoquery", "--quiet", "--disablerepo=*", "--userinstalled", "--queryformat", "%{name}.%{arch}\n"]
    return set(commands.run(["dnf", *query]).stdout.split())


def _headers() -> Iterator[Header]:
    _require_unlocked()
    export, start = os.fsencode(call(["rpmdb", "--exportdb"])), 0
    while start < len(export):
        yield (header := Header(export, start))
        start += len(header.blob)


def _require_unlocked() -> None:
    if os.path.exists(path := call(["rpm", "--eval", "%{_rpmlock_path}"]).strip()):
        with open(path, "rb") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Locked(
                    "rpm is locked.", f"Another program holds {path}.", "Wait for it, then run again."
                ) from None
