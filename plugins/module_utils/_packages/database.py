"""What the scan needs to know from any package manager."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

_MERGED = ("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")


@dataclass(frozen=True)
class InstalledPackage:
    name: str  # as its manager's removal command takes it
    version: str  # upstream's, without the packager's revision
    source: str  # packages that were built together share this
    # One list for each dependency: the installed packages of which any one meets it.
    requires: tuple[tuple[str, ...], ...] = ()
    protection: str = ""  # why its manager would not remove it, such as "on hold"
    native: bool = True
    automatic: bool = False  # installed only because another package asked for it
    recommends: tuple[str, ...] = ()


class Database(Protocol):
    manager: str
    root: str  # conda: the environment. pip: the site-packages folder.

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        """The package's name for each path that has one. A link stands for itself."""

    def packages(self) -> dict[str, InstalledPackage]: ...

    def files(self, name: str) -> list[str]: ...


def spellings(paths: Iterable[str]) -> dict[str, list[str]]:
    """From each name under which a system package may have recorded one of the paths, to those paths."""
    merged = [folder for folder in _MERGED if os.path.realpath(folder) == f"/usr{folder}"]
    real_folder = functools.cache(os.path.realpath)
    found: dict[str, list[str]] = {}
    for path in paths:
        real = os.path.join(real_folder(os.path.dirname(path)), os.path.basename(path))
        unmerged = [real[len("/usr") :] for folder in merged if real.startswith(f"/usr{folder}/")]
        for spelling in {path, real, *unmerged}:
            found.setdefault(spelling, []).append(path)
    return found
