"""Reads conda's records. They may be another user's, so nothing in them is trusted to be well formed."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from functools import cached_property

from .._system.disk import Disk
from .database import InstalledPackage

_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)
_CONDA_ITSELF = ("conda", "mamba", "python")


def records(file_names: Iterable[str]) -> dict[str, str]:
    """Among the names in conda-meta, each package's record: NAME-VERSION-BUILD.json."""
    return {name.rsplit("-", 2)[0]: name for name in file_names if name.endswith(".json") and name.count("-") >= 2}


def files_and_dependencies(record: str) -> tuple[list[str], list[str]]:
    """For a removal, which has to understand the whole record. Raises what `json` and a wrong type raise."""
    fields = json.loads(record)
    return [os.fspath(name) for name in fields["files"]], _names(fields.get("depends", []))


class Conda:
    manager = "conda"

    def __init__(self, disk: Disk, root: str) -> None:
        self._disk = disk
        self.root = root

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        wanted = {path[len(self.root) + 1 :]: path for path in paths}
        names = self._records if wanted else ()
        return {wanted[file]: name for name in names for file in wanted.keys() & self._list(name, "files")}

    def packages(self) -> dict[str, InstalledPackage]:
        return self._packages

    def files(self, name: str) -> list[str]:
        return [f"{self.root}/{file}" for file in self._list(name, "files")]

    @cached_property
    def _records(self) -> dict[str, str]:
        return records(self._disk.names(f"{self.root}/conda-meta"))

    @cached_property
    def _packages(self) -> dict[str, InstalledPackage]:
        pins = os.fsdecode(self._disk.read(f"{self.root}/conda-meta/pinned")).splitlines()
        protections = dict.fromkeys(_names(pins), "pinned") | dict.fromkeys(_CONDA_ITSELF, "essential to conda")
        return {
            name: InstalledPackage(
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


def _names(specifications: Iterable[str]) -> list[str]:
    return [found[0] for text in specifications if (found := _NAME.match(text.strip().rpartition("::")[2]))]
