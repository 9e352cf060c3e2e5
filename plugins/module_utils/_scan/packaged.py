"""Copies that packages own, and the packages that depend on them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Mapping

from .._base.paths import within
from .._packages.database import Database
from .._system import elf
from .._system.disk import Disk
from . import landmarks, signatures
from .identify import Evidence
from .model import Copy, Part
from .registry import Installed
from .sightings import prefix_of
from .signatures import OTHER_MPI, PROTOBUF


class PackageGraph:
    """One `Part` for each package that the scan has to speak of."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._parts: dict[Installed, Part] = {}
        self._listings: dict[Installed, list[str]] = {}
        self.binaries: dict[str, Part] = {}  # the files of the copies' packages that a link or a process may lead to
        self.sonames: list[tuple[str, Part]] = []  # of all their libraries, whatever those are

    def copies(self, owned: Mapping[Evidence, Installed]) -> list[Copy]:
        """The packages of one source and version are one copy."""
        groups: dict[tuple[Database, str, str, bool], list[Evidence]] = {}
        for evidence, installed in owned.items():
            package = installed.package
            if package.native:
                key = (installed.database, package.source, package.version, evidence.kind == PROTOBUF)
                groups.setdefault(key, []).append(evidence)
        return [self._copy(group, owned) for group in groups.values()]

    def part(self, installed: Installed) -> Part:
        if installed not in self._parts:
            database = installed.database
            protection = installed.package.protection
            self._parts[installed] = Part(
                installed.id, installed.name, database.manager, database.root, protection=protection
            )
            if not database.root:  # an environment's many dependents are known well enough by its root
                self._mark(installed)
        return self._parts[installed]

    def close(self) -> list[Part]:
        """Adds every package that depends on one already here, and each one's needs among them."""
        for database in dict.fromkeys(installed.database for installed in self._parts):
            packages = database.packages()
            users: dict[str, list[str]] = {name: [] for name in packages}
            for package in packages.values():
                for name in {name for choices in package.requires for name in choices}:
                    users[name].append(package.name)
            names = _reachable([i.name for i in self._parts if i.database is database], users.__getitem__)
            for name in sorted(names):
                self.part(Installed(database, name)).requires += [
                    [Installed(database, choice).id for choice in choices]
                    for choices in packages[name].requires
                    if names.issuperset(choices) and name not in choices  # any other choice is never removed
                ]
        return list(self._parts.values())

    def _copy(self, group: list[Evidence], owned: Mapping[Evidence, Installed]) -> Copy:
        first = owned[group[0]]
        kind = min((evidence.kind for evidence in group), key=lambda kind: kind == OTHER_MPI)
        for evidence in group:
            self.part(owned[evidence]).paths.append(evidence.path)
        members = dict.fromkeys(owned[evidence] for evidence in group)
        is_application = not signatures.PACKAGE_NAME.match(first.package.source.lower())
        if not is_application:
            members.update(dict.fromkeys(_relatives(list(members))))
        for member in members:
            self._index(member, kind)
            self._mark(member)
        if kind != PROTOBUF and not is_application:
            self._tie_to_launcher(list(members))
        return Copy(
            kind=kind,
            vendor=max(evidence.vendor for evidence in group),
            version=first.package.version,
            owner=first.database.manager,
            prefix=min((prefix_of(evidence.path) for evidence in group), key=len),
            paths=sorted(evidence.path for evidence in group),
            parts=sorted(map(self.part, members), key=lambda part: part.name),
            packages=sorted(member.name for member in members),
            bundled_in=first.package.source if is_application else "",
        )

    def _tie_to_launcher(self, members: list[Installed]) -> None:
        """No distribution makes an MPI's library depend on its launcher, yet no program on it runs without that."""
        runtime = [member.id for member in members if any(map(_is_for_running, self._files(member)))]
        for part in map(self.part, members):
            part.requires += [[other] for other in runtime if part.libraries and other != part.id]

    def _mark(self, installed: Installed) -> None:
        part, files = self.part(installed), self._files(installed)
        part.landmarks = part.landmarks or landmarks.of_package(
            self._disk, part.name, files, _bounds(installed.database)
        )

    def _files(self, installed: Installed) -> list[str]:
        if installed not in self._listings:
            self._listings[installed] = installed.database.files(installed.name)
        return self._listings[installed]

    def _index(self, member: Installed, kind: str) -> None:
        part, bounds = self.part(member), _bounds(member.database)
        self.binaries.update(dict.fromkeys(part.paths, part))
        for listed in self._files(member):
            folder, name = os.path.split(listed)
            real_folder = self._disk.folder(folder) if ".so" in name or folder.endswith("bin") else None
            if real_folder is None or not within(path := os.path.join(real_folder, name), bounds):
                continue
            if self._disk.resolve(path) == path and os.path.isfile(path):
                self.binaries[path] = part
                if name.startswith("lib") and (described := elf.read(path)):
                    self.sonames.append((described.soname or name, part))
                    if signatures.is_library_of(kind, name):
                        part.libraries[path] = described.soname or name


def declared(installed: Installed) -> set[str]:
    """The ids of a package and of all that it depends on."""
    packages = installed.database.packages()
    names = _reachable([installed.name], lambda name: itertools.chain(*packages[name].requires))
    return {Installed(installed.database, name).id for name in names}


def _bounds(database: Database) -> str:
    """The folder that its packages are installed under. A record in a user's environment may list anything."""
    return {"conda": database.root, "pip": prefix_of(database.root)}.get(database.manager, "/")


def _is_for_running(path: str) -> bool:
    folder, __, name = path.rpartition("/")
    is_launcher = folder.endswith(("bin", "libexec")) and signatures.LAUNCHER.fullmatch(name)
    return bool(is_launcher or signatures.RUNTIME_DATA.fullmatch(name))


def _relatives(members: list[Installed]) -> list[Installed]:
    """Packages with no recognisable file that are there only for the members."""
    database = members[0].database
    packages = database.packages()
    names = {member.name for member in members}

    def needs(name: str) -> set[str]:
        return set(itertools.chain(*packages[name].requires))

    def brings(name: str) -> list[str]:
        asked_for = packages[name].recommends if name in names else needs(name)
        return [other for other in asked_for if packages[other].automatic]

    origin = (members[0].package.source, members[0].package.version)
    data = {need for name in names for need in needs(name) if (packages[need].source, packages[need].version) == origin}
    pointers = {
        name
        for name, package in packages.items()
        if signatures.POINTER_SOURCE.fullmatch(package.source) and any(map(names.issuperset, package.requires))
    }
    # apt installs OpenCoarrays along with libopenmpi-dev, and it would then keep Open MPI on every such host.
    extras = {name for name in _reachable(names, brings) if needs(name) & names}
    return [Installed(database, name) for name in sorted(data | pointers | extras)]


def _reachable(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found
