"""Every package database of a host, behind one question: whose file is this?"""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from .._base.paths import lineage
from .._packages.conda import Conda
from .._packages.database import Database, InstalledPackage
from .._packages.dpkg_database import Dpkg
from .._packages.pip import Pip
from .._packages.rpm import Rpm
from .._system.disk import Disk
from .model import part_id

_SITE_FOLDERS = ("site-packages", "dist-packages")
_PREFIX_FOLDERS = ("bin", "sbin", "lib", "lib64", "include", "share", "etc", "libexec")


@dataclass(frozen=True)
class Installed:
    database: Database
    name: str

    @property
    def id(self) -> str:
        return part_id(self.database.manager, self.database.root, self.name)

    @property
    def package(self) -> InstalledPackage:
        return self.database.packages()[self.name]


class Registry:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._system: list[Database] = [manager() for manager in (Dpkg, Rpm) if manager.present()]
        self._conda: dict[str, Conda | None] = {}
        self._pip: dict[str, Pip] = {}
        self._sites: dict[str, list[Pip]] = {}

    def owners(self, paths: Iterable[str]) -> dict[str, Installed]:
        """A system package may hold a whole conda environment, and a conda package a record of pip's."""
        wanted = set(paths)
        questions: dict[Database, set[str]] = dict.fromkeys(self._system, wanted)
        for databases_in in (self._conda_in, self._pip_in):
            for path in wanted:
                for database in databases_in(os.path.dirname(path)):
                    questions.setdefault(database, set()).add(path)
        found: dict[str, Installed] = {}
        for manager, asked in questions.items():
            owners = manager.owners([path for path in asked if path not in found])
            found.update({path: Installed(manager, name) for path, name in owners.items()})
        return found

    def sites(self, prefix: str) -> list[Pip]:
        """The site-packages folders of the interpreters that install under `prefix`."""
        if prefix not in self._sites:
            folders = {
                self._disk.folder(f"{prefix}/{lib}/{python}/{site}")
                for lib in ("lib", "lib64")
                for python in self._disk.names(f"{prefix}/{lib}")
                if python.startswith("python")
                for site in _SITE_FOLDERS
            }
            self._sites[prefix] = [self._site(folder) for folder in sorted(filter(None, folders))]
        return self._sites[prefix]

    def _conda_in(self, folder: str) -> list[Conda]:
        for place in lineage(folder):
            if place not in self._conda:
                self._conda[place] = Conda(self._disk, place) if self._disk.folder(f"{place}/conda-meta") else None
            if environment := self._conda[place]:
                return [environment]
        return []

    def _pip_in(self, folder: str) -> list[Pip]:
        found = []
        for place in lineage(folder):
            prefix, name = os.path.split(place)
            if name in _SITE_FOLDERS:
                return [self._site(place)]
            if name in _PREFIX_FOLDERS:
                found += self.sites(prefix)
        return found

    def _site(self, folder: str) -> Pip:
        return self._pip.setdefault(folder, Pip(self._disk, folder))
