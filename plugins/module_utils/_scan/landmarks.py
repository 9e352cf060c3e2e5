"""The paths, besides the recognised files, by which a person may point to a part in the keep list."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .._base.paths import parents, within
from .._system.disk import Disk
from . import signatures

_DEEPEST = 4  # usr/lib/x86_64-linux-gnu/libmpi.so.40
_PAPERS = frozenset({"man", "doc", "info", "lintian", "licenses", "locale", ".build-id"})


def of_package(disk: Disk, name: str, files: Iterable[str], prefix: str) -> list[str]:
    """Its files below `prefix`. A deep folder, or one that is named after the software, stands for what it holds."""
    top = prefix.rstrip("/")
    found = set()
    for names in (file[len(top) + 1 :].split("/")[:_DEEPEST] for file in files if within(file, prefix)):
        if _PAPERS.isdisjoint(names) and names != ["."]:
            depths = (at for at, each in enumerate(names, 1) if each == name or signatures.PACKAGE_NAME.match(each))
            found.add("/".join([top, *names[: next(depths, _DEEPEST)]]))
    found -= {folder for path in found for folder in parents(path)}  # /usr/bin, which every package lists
    folders = {path: disk.folder(os.path.dirname(path) or "/") for path in found}
    return sorted({os.path.join(real, os.path.basename(path)) for path, real in folders.items() if real})


def of_folder(disk: Disk, folder: str) -> list[str]:
    """The commands and libraries in a folder that moves whole."""
    return [f"{folder}/{inner}/{name}" for inner in ("bin", "lib", "lib64") for name in disk.names(f"{folder}/{inner}")]
