"""Copies that no package owns: which files are theirs, and whether a whole folder is."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from .._base.paths import lineage, within
from .._base.releases import series
from .._system import elf
from .._system.disk import Disk
from . import landmarks, signatures
from .identify import LIBRARY, TEXT, Evidence, is_twin
from .model import Copy, Part, part_id
from .registry import Registry
from .search_places import ALTERNATIVES, LIBRARY_FOLDERS
from .sightings import prefix_of
from .signatures import OTHER_MPI, PROTOBUF

WHOLE_FOLDER, RUNTIME, TOOLS, LINKS = "the whole folder", "runtime files", "headers and tools", "links"

# The folders that installations share, with the column of `Belongings` that applies in each.
_AREAS = {
    **dict.fromkeys(("bin", "sbin"), "programs"),
    **dict.fromkeys(("include", "include/google"), "headers"),
    **dict.fromkeys(LIBRARY_FOLDERS, "libraries"),
    **{f"{lib}/{name}": "descriptions" for lib in (*LIBRARY_FOLDERS, "share") for name in ("pkgconfig", "cmake")},
    **dict.fromkeys(("etc", "share", "libexec"), "data"),
}


@dataclass
class _Stray:
    kind: str
    prefix: str
    evidence: list[Evidence]
    things: dict[str, str] = field(default_factory=dict)  # files, links and folders, each RUNTIME or TOOLS
    alone: bool = True  # nothing else lies under the prefix


def copies(
    disk: Disk, registry: Registry, unowned: Iterable[Evidence], recognised: Iterable[str], shared: Collection[str]
) -> list[Copy]:
    """`recognised` holds the files of all copies, and `shared` the prefixes that never move whole."""
    strays = _group(unowned)
    for stray in strays:
        _gather(disk, stray)
        stray.alone &= stray.prefix not in shared
    contents = {
        thing: list(tree(disk, thing))
        for stray in strays
        for thing in (*stray.things, *([stray.prefix] if stray.alone else []))
    }
    unavailable = {*recognised, *registry.owners(path for paths in contents.values() for path in paths)}
    found = []
    for stray in strays:
        evidence_paths = {evidence.path for evidence in stray.evidence}
        movable = {
            thing
            for thing in (stray.prefix, *stray.things)
            if thing in contents
            and unavailable.intersection(contents[thing]) <= evidence_paths
            and not disk.holds_a_mount(thing)
        }
        things = _without_foreign_links(
            disk, {t: role for t, role in stray.things.items() if t in movable}, evidence_paths
        )
        for evidence in stray.evidence:
            if not things.keys() & lineage(evidence.path):
                is_launcher = signatures.LAUNCHER.fullmatch(os.path.basename(evidence.path))
                things[evidence.path] = RUNTIME if evidence.form == LIBRARY or is_launcher else TOOLS
        whole = stray.alone and stray.prefix in movable and things.keys() >= stray.things.keys()
        unavailable.update([stray.prefix] if whole else things)
        found.append(_copy(disk, stray, things, whole))
    return found


def tree(disk: Disk, path: str) -> Iterator[str]:
    """What would move with `path`, without the folders inside it. Links are not followed."""
    yield path
    pending = [] if os.path.islink(path) else [path]
    while pending:
        for entry in disk.entries(pending.pop()):
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            else:
                yield entry.path


def is_alternative(disk: Disk, link: str) -> bool:
    """Whether the alternatives system steers where a link ends. It must resolve."""
    while os.path.islink(link):
        if within(link, ALTERNATIVES):
            return True
        folder, name = os.path.split(os.path.join(os.path.dirname(link), os.readlink(link)))
        link = os.path.join(disk.resolve(folder) or folder, name)
    return False


def _group(unowned: Iterable[Evidence]) -> list[_Stray]:
    """One copy for each prefix and kind, and for each release series of protobuf, which installs beside others."""
    places: dict[tuple[str, bool], list[Evidence]] = {}
    for evidence in unowned:
        places.setdefault((prefix_of(evidence.path), evidence.kind == PROTOBUF), []).append(evidence)
    strays = []
    for (prefix, __), found in sorted(places.items()):
        if not any(evidence.native and evidence.form != TEXT for evidence in found) and not all(
            evidence.native for evidence in found
        ):
            continue  # the headers of a twin
        groups: dict[str, list[Evidence]] = {}
        # Headers first: files that tell nothing go with the installation that was made last, whose headers won.
        for evidence in sorted(found, key=lambda e: (not _distinction(e), e.form != TEXT, e.path)):
            if evidence.native:
                groups.setdefault(_distinction(evidence) or next(iter(groups), ""), []).append(evidence)
        strays += [_Stray(group[0].kind, prefix, group) for group in groups.values()]
    return strays


def _distinction(evidence: Evidence) -> str:
    if evidence.kind == PROTOBUF:
        return series(evidence.version)
    return "" if evidence.kind == OTHER_MPI else evidence.kind


def _gather(disk: Disk, stray: _Stray) -> None:
    names = signatures.BELONGINGS[stray.kind]
    areas = {os.path.join(stray.prefix, name): column for name, column in _AREAS.items()}
    areas = {folder: column for folder, column in areas.items() if disk.folder(folder) == folder}
    for evidence in stray.evidence:
        if evidence.form == LIBRARY and os.path.dirname(evidence.path) == stray.prefix:
            areas[stray.prefix], stray.alone = "libraries", False
    for folder, column in {stray.prefix: "", **areas}.items():
        for entry in disk.entries(folder):
            if entry.path in areas or (entry.is_symlink() and disk.resolve(entry.path) in areas):
                continue
            role = _role(stray.kind, column, entry.name)
            if role and not is_twin(disk, entry.path):
                stray.things[entry.path] = role
            elif not (signatures.PAPERS.fullmatch(entry.name) or re.fullmatch(names.companions, entry.name)):
                stray.alone = False


def _role(kind: str, column: str, name: str) -> str | None:
    names = signatures.BELONGINGS[kind]
    if column == "libraries":
        if signatures.is_library_of(kind, name):
            return TOOLS if name.endswith((".a", ".la")) else RUNTIME
        column = "data"
    if column and re.fullmatch(getattr(names, column), name):
        return RUNTIME if column == "data" or signatures.LAUNCHER.fullmatch(name) else TOOLS
    return None


def _without_foreign_links(disk: Disk, things: dict[str, str], evidence_paths: set[str]) -> dict[str, str]:
    """A link belongs to what it leads to, whatever its name."""
    files = {thing: role for thing, role in things.items() if not os.path.islink(thing)}
    kept = dict(files)
    for link in things.keys() - files.keys():
        real = disk.resolve(link)
        if real and (real in evidence_paths or files.keys() & lineage(real)) and not is_alternative(disk, link):
            is_for_linking = link.endswith(".so") and _soname(real) != os.path.basename(link)
            kept[link] = TOOLS if is_for_linking else things[link]
            if kept[link] == RUNTIME and real in files:  # whatever `mpirun` leads to is the launcher
                kept[real] = RUNTIME
    return kept


def _copy(disk: Disk, stray: _Stray, things: dict[str, str], whole: bool) -> Copy:
    roles = {role: sorted(thing for thing in things if things[thing] == role) for role in (RUNTIME, TOOLS)}
    roles = {WHOLE_FOLDER: [stray.prefix]} if whole else {role: paths for role, paths in roles.items() if paths}
    parts = [Part(part_id("nobody", "", paths[0]), role, "nobody", paths=paths) for role, paths in roles.items()]
    recognised = {evidence.path for evidence in stray.evidence if evidence.form == LIBRARY}
    named = {thing for thing in things if signatures.is_library_of(stray.kind, os.path.basename(thing))}
    files = (path for path in sorted(recognised | named) if disk.resolve(path) == path)
    parts[0].libraries = {path: soname for path in files if (soname := _soname(path))}
    parts[0].landmarks = landmarks.of_folder(disk, stray.prefix) if whole else []
    for part in parts[1:]:
        part.requires.append([parts[0].id])
    # A library's version is inferred, and a header's was not raised for every release (protobuf 3.5.2).
    ranked = sorted(stray.evidence, key=lambda e: (e.form != TEXT, e.path.endswith(".h")))
    versions = [evidence.version for evidence in ranked]
    return Copy(
        kind=stray.kind,
        vendor=max(evidence.vendor for evidence in stray.evidence),
        version=next(filter(None, versions), ""),
        owner="nobody",
        prefix=stray.prefix,
        paths=sorted(evidence.path for evidence in stray.evidence),
        parts=parts,
    )


def _soname(path: str) -> str | None:
    described = elf.read(path)
    return (described.soname or os.path.basename(path)) if described else None
