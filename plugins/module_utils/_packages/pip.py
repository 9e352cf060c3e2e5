"""Reads pip's records. They may be another user's, so nothing in them is trusted to be well formed."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from .._base.paths import within
from .._base.releases import pip_name
from .._system.disk import Disk
from .database import InstalledPackage

_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra *==)", re.MULTILINE)
# The lines of a RECORD, but for the sources and headers that most of them are.
_NO_SOURCE = re.compile(rb"^(?![^,\n]*(?:\.(?:py[ci]?|h|hpp|cuh),|\.dist-info/))[^\r\n]+", re.MULTILINE)


class DistInfo(NamedTuple):
    folder: str  # its name in site-packages
    version: str


def records(file_names: Iterable[str]) -> dict[str, DistInfo]:
    """Among the names in site-packages, each package's NAME-VERSION.dist-info, by the name that pip compares."""
    found = filter(None, (re.fullmatch(r"(.+?)-(\d.*)\.dist-info", name) for name in file_names))
    return {pip_name(each[1]): DistInfo(each[0], each[2]) for each in found}


def listed(lines: Iterable[bytes]) -> dict[str, str]:
    """From the lines of a RECORD, each file with its digest, which may be empty. Raises `csv.Error`."""
    return {row[0]: "".join(row[1:2]) for row in csv.reader(map(os.fsdecode, lines)) if row}


class Pip:
    manager = "pip"

    def __init__(self, disk: Disk, root: str) -> None:
        self._disk = disk
        self.root = root

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        wanted = set(paths)
        names = {os.fsencode(os.path.basename(path)) for path in wanted}
        only_outside = not any(within(path, self.root) for path in wanted)
        found = {}
        for name in self._records if wanted else ():
            for line in self._lines(name, b"../" if only_outside else b""):
                if b'"' in line or line.partition(b",")[0].rpartition(b"/")[2] in names:
                    found.update(dict.fromkeys(wanted.intersection(self._paths([line])), name))
        return found

    def packages(self) -> dict[str, InstalledPackage]:
        return self._packages

    def files(self, name: str) -> list[str]:
        return self._paths(self._lines(name))

    def compiled(self) -> list[str]:
        """What pip installed here that may be an extension or a program."""
        texts = (self._disk.read(f"{folder}/RECORD") for folder in self._records.values())
        return self._paths(line for record in texts for line in _NO_SOURCE.findall(record))

    @cached_property
    def _records(self) -> dict[str, str]:
        """Python packages from conda, apt and dnf come with such records too, but are not pip's to remove."""
        return {
            name: f"{self.root}/{info.folder}"
            for name, info in records(self._disk.names(self.root)).items()
            if self._disk.read(f"{self.root}/{info.folder}/INSTALLER").strip() not in (b"conda", b"rpm", b"debian")
        }

    @cached_property
    def _packages(self) -> dict[str, InstalledPackage]:
        return {
            name: InstalledPackage(
                name=name,
                version=records([os.path.basename(record)])[name].version,
                source=name,
                requires=tuple((need,) for need in self._needs(record) if need in self._records),
            )
            for name, record in self._records.items()
        }

    def _needs(self, record: str) -> list[str]:
        headers = self._disk.read(f"{record}/METADATA").partition(b"\n\n")[0]
        return [pip_name(name) for name in _REQUIREMENT.findall(os.fsdecode(headers))]

    def _lines(self, name: str, containing: bytes = b"") -> list[bytes]:
        record = self._disk.read(f"{self._records[name]}/RECORD")
        return [line for line in record.splitlines() if containing in line] if containing in record else []

    def _paths(self, lines: Iterable[bytes]) -> list[str]:
        try:
            return [os.path.normpath(os.path.join(self.root, name)) for name in listed(lines)]
        except csv.Error:
            return []
