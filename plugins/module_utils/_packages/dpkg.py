"""Reads dpkg's database, and apt's marks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .._system import commands
from .._system.programs import call
from .database import spellings

FOLDER = "/var/lib/dpkg"

_APT_STATES = Path("/var/lib/apt/extended_states")
_FIELDS = (
    *("Package", "Architecture", "Version", "Status", "Multi-Arch", "Essential", "Protected"),
    *("source:Package", "source:Upstream-Version", "Conffiles"),
    *("Provides", "Pre-Depends", "Depends", "Recommends", "Breaks", "Conflicts"),
)
_RELATION = re.compile(r"\s*([^\s:(]+)(?::(\S+))?\s*(?:\(\s*([<=>]+)\s*([^\s)]+)\s*\))?\s*")
_CONFFILE = re.compile(r" (/.*?) (\w+)((?: obsolete| remove-on-upgrade)*)")


@dataclass(frozen=True)
class Relation:
    name: str
    operator: str | None
    version: str | None
    arch: str | None = None  # as in python3:any

    def __str__(self) -> str:
        return f"{self.name} ({self.operator} {self.version})" if self.version else self.name

    def allows(self, version: str) -> bool:
        if not (self.operator and self.version):
            return True
        return commands.run(["dpkg", "--compare-versions", version, self.operator, self.version]).returncode == 0


class DpkgPackage:
    """One row of the database. Its long fields are parsed only when they are asked for."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self._fields = fields
        self.name, self.arch, self.version = fields["Package"], fields["Architecture"], fields["Version"]
        self.selection, __, self.state = fields["Status"].split()
        self.source, self.upstream_version = fields["source:Package"], fields["source:Upstream-Version"]
        self.is_essential = "yes" in (fields["Essential"], fields["Protected"])
        self.serves_any_arch = fields["Multi-Arch"] == "foreign"
        # Of its files in dpkg's info folder.
        self.stem = f"{self.name}:{self.arch}" if fields["Multi-Arch"] == "same" else self.name

    @cached_property
    def provides(self) -> frozenset[str]:
        """Its own name too."""
        return frozenset([self.name, *(group[0].name for group in self._relations("Provides"))])

    @cached_property
    def needs(self) -> list[tuple[Relation, ...]]:
        """One of each group."""
        return self._relations("Pre-Depends", "Depends")

    @property
    def recommends(self) -> list[str]:
        return [relation.name for group in self._relations("Recommends") for relation in group]

    @property
    def excludes(self) -> list[Relation]:
        return [group[0] for group in self._relations("Breaks", "Conflicts")]

    @cached_property
    def conffiles(self) -> dict[str, str]:
        """The digest of each as it was shipped."""
        lines = filter(None, map(_CONFFILE.fullmatch, self._fields["Conffiles"].split("\n")))
        return {line[1]: line[2] for line in lines if not line[3]}

    def _relations(self, *names: str) -> list[tuple[Relation, ...]]:
        return [group for name in names for group in relations(self._fields[name])]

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


def packages() -> dict[str, DpkgPackage]:
    """By `name:architecture`, including removed packages whose configuration is left."""
    template = "".join(f"${{{name}}}\x1f" for name in _FIELDS) + "\x1e"
    rows = call(["dpkg-query", "--show", "--showformat", template]).split("\x1e")[:-1]
    found = (DpkgPackage(dict(zip(_FIELDS, row.split("\x1f")))) for row in rows)
    return {package.key: package for package in found}


def native_arch(known: Mapping[str, DpkgPackage]) -> str:
    return next((package.arch for package in known.values() if package.name == "dpkg"), "all")


def named(names: Iterable[str], known: dict[str, DpkgPackage]) -> list[DpkgPackage]:
    """The packages with files on this host. A name without an architecture means the host's own, if there is one."""
    suffixes = ["", f":{native_arch(known)}", ":all"]
    found = (known.get(name + suffix) for name in names for suffix in suffixes)
    return list({package.key: package for package in found if package and package.has_files}.values())


def providers(group: tuple[Relation, ...], among: Iterable[DpkgPackage]) -> list[DpkgPackage]:
    names = {relation.name for relation in group}
    return [package for package in among if package.has_files and not names.isdisjoint(package.provides)]


def unmet(
    needs: Iterable[tuple[Relation, ...]], among: Iterable[DpkgPackage], versions: Mapping[str, str]
) -> list[tuple[Relation, ...]]:
    """The needs that nothing would meet, if the packages that `versions` names were there in those versions."""
    present = [package for package in among if package.has_files]
    real = {**{package.name: package.version for package in present}, **versions}
    virtual = {name for package in present for name in package.provides - {package.name}}

    def is_met(relation: Relation) -> bool:
        return relation.name in virtual or (relation.name in real and relation.allows(real[relation.name]))

    return [group for group in needs if not any(map(is_met, group))]


def listed(package: DpkgPackage) -> list[str]:
    """Its files and folders, in dpkg's order."""
    with open(f"{FOLDER}/info/{package.stem}.list", "rb") as file:
        return os.fsdecode(file.read()).split("\n")[:-1]


def diversions(package: DpkgPackage) -> dict[str, str]:
    """Where those of its files are that someone else has diverted."""
    if not os.path.exists(f"{FOLDER}/diversions"):
        return {}
    with open(f"{FOLDER}/diversions", "rb") as file:
        lines = iter(os.fsdecode(file.read()).split("\n"))
    return {source: target for source, target, by in zip(lines, lines, lines) if by != package.name}


def automatic(known: dict[str, DpkgPackage]) -> set[str]:
    """The keys of those that were installed only because another package asked for them."""
    states = os.fsdecode(_APT_STATES.read_bytes()) if _APT_STATES.exists() else ""
    marked = re.findall(r"Package: (\S+)\n(?:Architecture: (\S+)\n)?Auto-Installed: 1", states)
    # apt files a package for all architectures under the host's own.
    native = ("", native_arch(known))
    return {
        package.key for package in named((name if arch in native else f"{name}:{arch}" for name, arch in marked), known)
    }


def listed_in(paths: Iterable[str]) -> dict[str, list[str]]:
    """For each path, the packages that list it, as `name` or `name:architecture`.

    `dpkg-query --search` takes patterns, not names, and is several times slower than reading its lists.
    """
    wanted = {os.fsencode(spelling): given for spelling, given in spellings(paths).items()}
    found: dict[str, list[str]] = {}
    for listing in sorted(Path(FOLDER, "info").glob("*.list")) if wanted else ():
        for line in wanted.keys() & listing.read_bytes().split(b"\n"):
            for path in wanted[line]:
                found.setdefault(path, []).append(listing.stem)
    return found


def relations(field: str) -> Iterator[tuple[Relation, ...]]:
    for group in filter(str.strip, field.split(",")):
        choices = filter(None, map(_RELATION.fullmatch, group.split("|")))
        yield tuple(Relation(found[1], found[3], found[4], arch=found[2]) for found in choices)
