"""What dpkg and apt know about the installed packages, and how to call them."""

from __future__ import annotations

import fcntl
import os
import re
import struct
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .. import commands
from ..errors import Refusal
from ..phrases import some
from .steps import Locked, call

FOLDER = "/var/lib/dpkg"
QUIET = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "APT_LISTCHANGES_FRONTEND": "none"}
APT_SETTINGS = ["-oDpkg::Options::=--force-confold", "-oDpkg::Use-Pty=false", "-oAPT::Get::AutomaticRemove=false"]

_FIELDS = (
    "Package",
    "Architecture",
    "Version",
    "Status",
    "Multi-Arch",
    "Provides",
    "Pre-Depends",
    "Depends",
    "Breaks",
    "Conflicts",
    "Conffiles",
)
_RELATION = re.compile(r"\s*([^\s:(]+)(?::\S+)?\s*(?:\(\s*([<=>]+)\s*([^\s)]+)\s*\))?\s*")
_CONFFILE = re.compile(r" (/.*?) (\w+)((?: obsolete| remove-on-upgrade)*)")
# Marks do not depend on the package lists, which take seconds to read.
_WITHOUT_LISTS = [
    f"-oDir::{setting}"
    for setting in (
        "Etc::SourceList=/dev/null",
        "Etc::SourceParts=/dev/null",
        "Cache::pkgcache=",
        "Cache::srcpkgcache=",
    )
]
_FLOCK = struct.Struct("hhqqi4x")


@dataclass(frozen=True)
class Relation:
    name: str
    operator: str | None
    version: str | None

    def __str__(self) -> str:
        return f"{self.name} ({self.operator} {self.version})" if self.version else self.name

    def allows(self, version: str) -> bool:
        if not (self.operator and self.version):
            return True
        return run("--compare-versions", version, self.operator, self.version).returncode == 0


@dataclass(frozen=True)
class Package:
    name: str
    arch: str
    version: str
    selection: str
    state: str
    stem: str  # of its files in dpkg's info folder
    provides: frozenset[str]  # its own name too
    needs: tuple[tuple[Relation, ...], ...]  # one of each group
    excludes: tuple[Relation, ...]  # what it breaks, or conflicts with
    conffiles: dict[str, str]  # the digest of each as it was shipped

    @property
    def key(self) -> str:
        return f"{self.name}:{self.arch}"

    @property
    def has_files(self) -> bool:
        return self.state not in ("not-installed", "config-files")

    @property
    def is_configured(self) -> bool:
        return self.state in ("installed", "triggers-pending", "triggers-awaited")


def manages_host() -> bool:
    return os.path.exists(f"{FOLDER}/status") and os.path.getsize(f"{FOLDER}/status") > 0


def packages() -> dict[str, Package]:
    """By `name:architecture`, including removed packages whose configuration is left."""
    template = "".join(f"${{{name}}}\x1f" for name in _FIELDS) + "\x1e"
    found = {}
    for row in call(["dpkg-query", "--show", "--showformat", template]).split("\x1e")[:-1]:
        name, arch, version, status, multi_arch, provides, early, depends, breaks, rivals, conffiles, __ = row.split(
            "\x1f"
        )
        selection, __, state = status.split()
        shipped = filter(None, map(_CONFFILE.fullmatch, conffiles.split("\n")))
        package = Package(
            name,
            arch,
            version,
            selection,
            state,
            stem=f"{name}:{arch}" if multi_arch == "same" else name,
            provides=frozenset([name, *(group[0].name for group in relations(provides))]),
            needs=(*relations(early), *relations(depends)),
            excludes=tuple(group[0] for group in relations(f"{breaks},{rivals}")),
            conffiles={line[1]: line[2] for line in shipped if not line[3]},
        )
        found[package.key] = package
    return found


def named(names: Iterable[str], known: dict[str, Package]) -> list[Package]:
    """The packages with files on this host. A name without an architecture means the host's own, if there is one."""
    own = (known[key].arch for key in known if key.startswith("dpkg:"))
    suffixes = ["", f":{next(own, 'all')}", ":all"]
    found = (known.get(name + suffix) for name in names for suffix in suffixes)
    return list({package.key: package for package in found if package and package.has_files}.values())


def providers(group: tuple[Relation, ...], among: Iterable[Package]) -> list[Package]:
    names = {relation.name for relation in group}
    return [package for package in among if package.has_files and not names.isdisjoint(package.provides)]


def unmet(
    needs: Iterable[tuple[Relation, ...]], among: Iterable[Package], versions: Mapping[str, str]
) -> list[tuple[Relation, ...]]:
    """The needs that nothing would meet, if the packages that `versions` names were there in those versions."""
    present = [package for package in among if package.has_files]
    real = {**{package.name: package.version for package in present}, **versions}
    virtual = {name for package in present for name in package.provides - {package.name}}

    def is_met(relation: Relation) -> bool:
        return relation.name in virtual or (relation.name in real and relation.allows(real[relation.name]))

    return [group for group in needs if not any(map(is_met, group))]


def listed(package: Package) -> list[str]:
    """Its files and folders, in dpkg's order."""
    with open(f"{FOLDER}/info/{package.stem}.list", "rb") as file:
        return os.fsdecode(file.read()).split("\n")[:-1]


def diversions(package: Package) -> dict[str, str]:
    """Where those of its files are that someone else has diverted."""
    if not os.path.exists(f"{FOLDER}/diversions"):
        return {}
    with open(f"{FOLDER}/diversions", "rb") as file:
        lines = iter(os.fsdecode(file.read()).split("\n"))
    return {source: target for source, target, by in zip(lines, lines, lines) if by != package.name}


def automatic(known: dict[str, Package]) -> set[str]:
    return {package.key for package in named(call(["apt-mark", *_WITHOUT_LISTS, "showauto"]).split(), known)}


def mark(how: str, keys: Iterable[str]) -> None:
    if names := sorted(key.removesuffix(":all") for key in keys):
        call(["apt-mark", *_WITHOUT_LISTS, how, *names])


def run(*arguments: str) -> subprocess.CompletedProcess[str]:
    return commands.run(["dpkg", *arguments], env=QUIET)


def require_unlocked() -> None:
    for name in ("lock-frontend", "lock"):
        if os.path.exists(path := f"{FOLDER}/{name}"):
            with open(path, "rb") as file:
                answer = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, 0, 0, 0, 0))
            kind, *__, pid = _FLOCK.unpack(answer)
            if kind != fcntl.F_UNLCK:
                raise Locked(
                    "dpkg is locked.",
                    f"Process {pid} holds {path}; on a new host that is often unattended-upgrades.",
                    "Wait for it to end, then run again.",
                )


def require_sound(known: dict[str, Package]) -> None:
    """Refuse where apt would: we would otherwise finish someone else's half-done work, and could not undo that."""
    unfinished = [package.name for package in known.values() if package.has_files and not package.is_configured]
    if unfinished or any(name.isdigit() for name in os.listdir(f"{FOLDER}/updates")):
        raise Refusal(
            "dpkg has unfinished work.",
            f"An earlier run of it was interrupted or failed{': ' + some(unfinished) if unfinished else ''}.",
            "Run `dpkg --configure -a` and `apt-get --fix-broken install`, then run again.",
        )


def relations(field: str) -> Iterator[tuple[Relation, ...]]:
    for group in filter(str.strip, field.split(",")):
        yield tuple(Relation(*found.groups()) for found in filter(None, map(_RELATION.fullmatch, group.split("|"))))
