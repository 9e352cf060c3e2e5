"""Reads dpkg's database."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from .. import commands
from .packages import Package, spellings

_LISTS = Path("/var/lib/dpkg/info")
_APT_STATES = Path("/var/lib/apt/extended_states")
_FIELDS = (
    *("binary:Package", "Package", "Architecture", "Multi-Arch", "source:Package", "source:Upstream-Version"),
    *("db:Status-Want", "db:Status-Status", "Essential", "Protected", "Pre-Depends", "Depends", "Provides"),
    "Recommends",
)
_RELATION = re.compile(r"\s*([^\s:(]+)(?::(\S+))?\s*(\()?")

_Row = dict[str, str]


def listed_in(paths: Iterable[str]) -> dict[str, list[str]]:
    """For each path, the packages that list it, as `name` or `name:architecture`.

    `dpkg-query --search` takes patterns, not names, and is several times slower than reading its lists.
    """
    wanted = {os.fsencode(spelling): given for spelling, given in spellings(paths).items()}
    found: dict[str, list[str]] = {}
    for listing in sorted(_LISTS.glob("*.list")) if wanted else ():
        for line in wanted.keys() & listing.read_bytes().split(b"\n"):
            for path in wanted[line]:
                found.setdefault(path, []).append(listing.stem)
    return found


class Dpkg:
    manager = "dpkg"
    root = ""

    @staticmethod
    def present() -> bool:
        return _LISTS.is_dir()

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        found = {}
        for path, listings in listed_in(paths).items():
            if names := [self._names[listing] for listing in listings if listing in self._names]:
                found[path] = max(names, key=lambda name: self._packages[name].native)
        return found

    def packages(self) -> dict[str, Package]:
        return self._packages

    def files(self, name: str) -> list[str]:
        listing = _LISTS / f"{self._rows[name]['binary:Package']}.list"
        return os.fsdecode(listing.read_bytes()).split("\n")[:-1] if listing.exists() else []

    @cached_property
    def _architecture(self) -> str:
        return commands.run(["dpkg", "--print-architecture"]).stdout.strip()

    @cached_property
    def _rows(self) -> dict[str, _Row]:
        """The installed packages. dpkg wants the architecture named where it knows a package in several."""
        done = commands.run(["dpkg-query", "--show", "--showformat", "\t".join(f"${{{f}}}" for f in _FIELDS) + "\n"])
        done.check_returncode()
        rows = [dict(zip(_FIELDS, line.split("\t"))) for line in done.stdout.split("\n")[:-1]]
        instances = Counter(row["Package"] for row in rows)
        return {
            row["Package"] if instances[row["Package"]] == 1 else f"{row['Package']}:{row['Architecture']}": row
            for row in rows
            if row["db:Status-Status"] not in ("not-installed", "config-files")
        }

    @cached_property
    def _names(self) -> dict[str, str]:
        return {row["binary:Package"]: name for name, row in self._rows.items()}

    @cached_property
    def _providers(self) -> dict[str, list[str]]:
        providers: dict[str, list[str]] = {}
        for name, row in self._rows.items():
            for provided in {row["Package"], *re.findall(r"(?:^|, )([^\s,]+)", row["Provides"])}:
                providers.setdefault(provided, []).append(name)
        return providers

    @cached_property
    def _packages(self) -> dict[str, Package]:
        states = os.fsdecode(_APT_STATES.read_bytes()) if _APT_STATES.exists() else ""
        automatic = set(re.findall(r"Package: (\S+)\n(?:Architecture: \S+\n)?Auto-Installed: 1", states))
        return {
            name: Package(
                name=name,
                version=re.sub(r"[+~](dfsg|ds|repack).*", "", row["source:Upstream-Version"]),
                source=row["source:Package"],
                requires=tuple(self._requirements(row)),
                protection=_protection(row),
                native=self._runs_on(row) == self._architecture,
                automatic=row["Package"] in automatic,
                recommends=tuple(word for word in re.split("[ ,]", row["Recommends"]) if word in self._rows),
            )
            for name, row in self._rows.items()
        }

    def _requirements(self, row: _Row) -> Iterator[tuple[str, ...]]:
        """Versions are not compared. A choice that may be of the wrong version is never relied on alone."""
        for clause in f"{row['Pre-Depends']},{row['Depends']}".split(","):
            certain: list[str] = []
            doubtful: list[str] = []
            for relation in filter(None, map(_RELATION.match, clause.split("|"))):
                for name in self._providers.get(relation[1], ()):
                    other = self._rows[name]
                    fits = self._runs_on(other) == (relation[2] or self._runs_on(row)) or relation[2] == "any"
                    if fits or other["Multi-Arch"] == "foreign":
                        (doubtful if relation[3] else certain).append(name)
            yield from [tuple(certain)] if certain else [(name,) for name in doubtful]

    def _runs_on(self, row: _Row) -> str:
        return self._architecture if row["Architecture"] == "all" else row["Architecture"]


def _protection(row: _Row) -> str:
    if "yes" in (row["Essential"], row["Protected"]):
        return "essential to the system"
    return "on hold" if row["db:Status-Want"] == "hold" else ""
