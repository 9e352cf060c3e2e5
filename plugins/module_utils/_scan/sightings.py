"""Opens the likely files in the surveyed places, and notes what they are and how they are reached."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._base.paths import lineage, within
from .._system.disk import Disk
from . import signatures
from .identify import PROGRAM, Evidence, identify
from .search_places import Places

_PREFIX_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "include", "share")
_DEEPEST_FILE = 4  # include/google/protobuf/stubs/common.h


@dataclass
class Sightings:
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by real path
    reached_by: dict[str, set[str]] = field(default_factory=dict)  # likewise
    links: dict[str, str] = field(default_factory=dict)  # links with the names of such files, and their real paths


def look(disk: Disk, places: Places) -> Sightings:
    seen = Sightings()
    opened = set()
    for path, reasons in _candidates(disk, places, seen):
        real = disk.resolve(path)
        if real is None or within(real, places.own_prefix):
            continue
        if real not in opened:
            opened.add(real)
            evidence = identify(disk, real)
            # Users' programs bear the marks of the libraries that they link, too.
            if evidence and (evidence.form != PROGRAM or _has_likely_name(path) or _has_likely_name(real)):
                seen.evidence[real] = evidence
        seen.reached_by.setdefault(real, set()).update(reasons)
    return seen


def prefix_of(path: str) -> str:
    """The folder that a file was installed under; its own folder, if it was just put there."""
    folders = list(lineage(path))[1:]
    inner = (folder for folder in folders[:_DEEPEST_FILE] if os.path.basename(folder) in _PREFIX_FOLDERS)
    return os.path.dirname(next(inner, path))


def _has_likely_name(path: str) -> bool:
    return bool(signatures.CANDIDATE.fullmatch(os.path.basename(path)))


def _candidates(disk: Disk, places: Places, seen: Sightings) -> Iterator[tuple[str, set[str]]]:
    yield from places.files.items()
    for folder, reasons in places.folders.items():
        for entry in disk.entries(folder):
            if signatures.CANDIDATE.fullmatch(entry.name):
                yield entry.path, reasons
            for nested in signatures.NESTED_CANDIDATES.get(entry.name, ()):
                yield f"{folder}/{nested}", reasons
            if entry.is_symlink() and signatures.ANY_BELONGING.fullmatch(entry.name):
                real = disk.resolve(entry.path)
                seen.links.update({entry.path: real} if real else {})
