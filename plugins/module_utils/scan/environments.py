"""Reads the records of conda and pip. They may be another user's, so nothing in them is trusted to be well formed."""

from __future__ import annotations

import csv
import json
import os
import re
from collections.abc import Iterable
from functools import cached_property

from ..paths import within
from ..releases import pip_name
from .disk import Disk
from .packages import Package

_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)
_CONDA_ITSELF = ("conda", "mamba", "python")
_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra *==)", re.MULTILINE)
# The lines of a RECORD, but for the sources and headers that most of them are.
_NO_SOURCE = re.compile(rb"^(?![^,\n]*(?:\.(?:py[ci]?|h|hpp|cuh),|\.dist-info/))[^\r\n]+", re.MULTILINE)


class Conda:
    manager = "conda"

    def __init__(self, disk: Disk, root: str) -> None:
        self._disk = disk
        self.root = root

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        wanted = {path[len(self.root) + 1 :]: path for path in paths}
        records = self._records if wanted else ()
        return {wanted[file]: name for name in records for file in wanted.keys() & self._list(name, "files")}

    def packages(self) -> dict[str, Package]:
        return self._packages

    def files(self, name: str) -> list[str]:
        return [f"{self.root}/{file}" for file in self._list(name, "files")]

    @cached_property
    def _records(self) -> dict[str, str]:
        files = (file for file in self._disk.names(f"{self.root}/conda-meta") if file.endswith(".json"))
        return {fields[0]: file for file in files if len(fields := file.rsplit("-", 2)) == 3}

    @cached_property
    def _packages(self) -> dict[str, Package]:
        pins = os.fsdecode(self._disk.read(f"{self.root}/conda-meta/pinned")).splitlines()
        protections = dict.fromkeys(_names(pins), "pinned") | dict.fromkeys(_CONDA_ITSELF, "essential to conda")
        return {
            name: Package(
                name=name,
                version=file.rsplit("-", 2)[1],
                source=name,
                requires=tuple((need,) for need in _names(self._list(name, "depends")) if need in self._records),
                protection=protections.get(name, ""),
            )
            for name, file in self._records.items()
        }

    def _list(self, name: str, key: str) -> list[str]:
        """Decodes this one list, since most of a record is checksums."""
        record = self._disk.read(f"{self.root}/conda-meta/{self._records[name]}").decode(errors="surrogateescape")
        start = re.search(rf'"{key}"\s*:\s*(?=\[)', record)
        try:
            items = json.JSONDecoder().raw_decode(record, start.end())[0] if start else []
        except (ValueError, RecursionError):
            self._disk.skipped[f"{self.root}/conda-meta/{self._records[name]}"] = "a damaged record"
            return []
        return [item for item in items if isinstance(item, str)]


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

    def packages(self) -> dict[str, Package]:
        return self._packages

    def files(self, name: str) -> list[str]:
        return self._paths(self._lines(name))

    def compiled(self) -> list[str]:
        """What pip installed here that may be an extension or a program."""
        records = (self._disk.read(f"{folder}/RECORD") for folder in self._records.values())
        return self._paths(line for record in records for line in _NO_SOURCE.findall(record))

    @cached_property
    def _records(self) -> dict[str, str]:
        """Python packages from conda, apt and dnf come with such records too, but are not pip's to remove."""
        return {
            pip_name(folder.partition("-")[0]): f"{self.root}/{folder}"
            for folder in self._disk.names(self.root)
            if folder.endswith(".dist-info")
            and self._disk.read(f"{self.root}/{folder}/INSTALLER").strip() not in (b"conda", b"rpm", b"debian")
        }

    @cached_property
    def _packages(self) -> dict[str, Package]:
        return {
            name: Package(
                name=name,
                version=os.path.basename(record).removesuffix(".dist-info").partition("-")[2],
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
            rows = list(csv.reader(map(os.fsdecode, lines)))
        except csv.Error:
            return []
        return [os.path.normpath(os.path.join(self.root, row[0])) for row in rows if row]


def _names(specifications: Iterable[str]) -> list[str]:
    return [found[0] for text in specifications if (found := _NAME.match(text.strip().rpartition("::")[2]))]
