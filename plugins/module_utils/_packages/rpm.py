"""Reads rpm's database."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from .._system import commands
from .._system.programs import Locked, call
from .database import InstalledPackage, spellings

_PATHS_PER_CALL = 500
_DNF_PROTECTED = Path("/etc/dnf/protected.d")
_DNF_VERSION_LOCKS = Path("/etc/dnf/plugins/versionlock.list")
_FULL_NAME = "%{=NAME}-%{=VERSION}-%{=RELEASE}.%{=ARCH}"
# A capability may hold brackets, as in libmpi.so.40()(64bit); the outer ones of a rich dependency are not its own.
_CAPABILITY = re.compile(r"[^\s()]+(?:\([^\s()]*\))*")


def listed_in(paths: Iterable[str], naming: str = "%{=NAME}") -> dict[str, list[str]]:
    """For each path, the packages that list it."""
    wanted = spellings(paths)
    names = sorted(wanted)
    found: dict[str, list[str]] = {}
    for start in range(0, len(names), _PATHS_PER_CALL):
        for row in _query(f"[{naming}\t%{{FILENAMES}}\n]", ["--file", "--", *names[start : start + _PATHS_PER_CALL]]):
            for path in wanted.get(row[1], ()):
                if row[0] not in found.setdefault(path, []):
                    found[path].append(row[0])
    return found


def installed() -> dict[str, str]:
    """From name-version-release.architecture to name.architecture."""
    require_unlocked()
    rows = _query(f"{_FULL_NAME}\t%{{NAME}}.%{{ARCH}}\n", ["--all"])
    return {full: short for full, short in rows if not full.startswith("gpg-pubkey-")}


def all_files() -> dict[str, set[str]]:
    """By name-version-release.architecture."""
    found: dict[str, set[str]] = {}
    for full, *path in _query(f"[{_FULL_NAME}\t%{{FILENAMES}}\n]", ["--all"]):
        found.setdefault(full, set()).add("\t".join(path))
    return found


def missing(names: Sequence[str]) -> list[str]:
    return [name for name in names if not providers([name])]


def providers(capabilities: Sequence[str]) -> list[str]:
    return [row[0] for row in _query(f"{_FULL_NAME}\t\n", ["--whatprovides", *capabilities])]


def asked_for() -> set[str]:
    """As name.architecture, the packages that dnf does not hold to be mere dependencies."""
    query = ["repoquery", "--quiet", "--disablerepo=*", "--userinstalled", "--queryformat", "%{name}.%{arch}\n"]
    return set(commands.run(["dnf", *query]).stdout.split())


def require_unlocked() -> None:
    if os.path.exists(path := call(["rpm", "--eval", "%{_rpmlock_path}"]).strip()):
        with open(path, "rb") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Locked(
                    "rpm is locked.", f"Another program holds {path}.", "Wait for it, then run again."
                ) from None


class Rpm:
    manager = "rpm"
    root = ""

    @staticmethod
    def present() -> bool:
        """A query would create the database where rpm is installed as a mere tool."""
        if shutil.which("rpm", path=commands.SYSTEM_PATH) is None:
            return False
        folder = commands.run(["rpm", "--eval", "%{_dbpath}"]).stdout.strip()
        return any(os.path.exists(f"{folder}/{name}") for name in ("rpmdb.sqlite", "Packages", "Packages.db"))

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        return {
            path: max((self._names[full] for full in listings), key=lambda name: self._packages[name].native)
            for path, listings in listed_in(paths, _FULL_NAME).items()
        }

    def packages(self) -> dict[str, InstalledPackage]:
        return self._packages

    def files(self, name: str) -> list[str]:
        return [row[1] for row in _query("[\t%{FILENAMES}\n]", ["--", name])]

    @cached_property
    def _rows(self) -> list[list[str]]:
        layout = f"{_FULL_NAME}\t%{{NAME}}\t%{{ARCH}}\t%{{VERSION}}\t%{{SOURCERPM}}"
        return _query(layout + "\t[%{PROVIDENAME};]\t[%{REQUIRENAME};]\n", ["--all"])

    @cached_property
    def _names(self) -> dict[str, str]:
        """The bare name would remove every architecture and version of a package."""
        instances = Counter(row[1] for row in self._rows)
        return {full: name if instances[name] == 1 else full for full, name, *__ in self._rows}

    @cached_property
    def _packages(self) -> dict[str, InstalledPackage]:
        provided_by: dict[str, list[str]] = {}
        for full, *__, provided, _required in self._rows:
            for capability in set(provided.split(";")[:-1]):
                provided_by.setdefault(capability, []).append(self._names[full])
        files = {need for row in self._rows for need in row[-1].split(";") if need.startswith("/")}
        for path, listings in listed_in(files - provided_by.keys(), _FULL_NAME).items():
            provided_by[path] = [self._names[full] for full in listings]
        protections = dict(_protections())
        return {
            self._names[full]: InstalledPackage(
                name=self._names[full],
                version=version,
                source=source.rsplit("-", 2)[0],
                requires=tuple((provider,) for provider in _providers(self._names[full], needs, provided_by)),
                protection=protections.get(name, ""),
                native=architecture in ("noarch", os.uname().machine),
            )
            for full, name, architecture, version, source, __, needs in self._rows
        }


def _providers(package: str, needs: str, provided_by: Mapping[str, list[str]]) -> list[str]:
    """Versions and the logic of rich dependencies are not evaluated: every provider counts as needed."""
    found: set[str] = set()
    for need in _CAPABILITY.findall(needs.replace(";", " ")):
        candidates = provided_by.get(need, [])
        if package not in candidates:  # AWS's two Open MPIs each need, and have, a libmpi.so.40
            found.update(candidates)
    return sorted(found)


def _protections() -> Iterator[tuple[str, str]]:
    if _DNF_VERSION_LOCKS.exists():
        for lock in re.findall(r"^([^#!\s]\S*)", os.fsdecode(_DNF_VERSION_LOCKS.read_bytes()), re.MULTILINE):
            yield lock.rsplit("-", 2)[0], "version-locked"
    for file in _DNF_PROTECTED.glob("*.conf"):
        for name in os.fsdecode(file.read_bytes()).split():
            yield name, "essential to the system"


def _query(layout: str, arguments: Sequence[str]) -> list[list[str]]:
    """The lines without a tab are rpm's remarks on files that no package owns."""
    done = commands.run(["rpm", "--query", "--nodigest", "--nosignature", "--queryformat", layout, *arguments])
    if "--all" in arguments:
        done.check_returncode()
    return [line.split("\t") for line in done.stdout.split("\n") if "\t" in line]
