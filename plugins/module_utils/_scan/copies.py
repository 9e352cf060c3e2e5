"""Finds every MPI and protobuf on a host. Changes nothing, and runs none of what it finds."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
from collections.abc import Sequence

from .._base.errors import Refusal
from .._base.paths import escape, lineage, within
from .._model.changes import identity
from .._system import accounts
from .._system.disk import Disk
from .._system.processes import mapped_by, user_name
from . import other_stacks, signatures, strays
from .model import Copy, Part, Scan, part_id
from .needs import Needs, holder_of
from .packaged import PackageGraph
from .registry import Registry
from .search_places import HOMES, Places, survey
from .sightings import Sightings, look

_OWN_FOLDER = re.compile(r"(/opt|/usr/local|/usr(?=/mpi/))/(?P<outer>[^/]+)(?P<inner>(/[^/]+){0,2})")


def find_copies(
    user: str,
    prefix: str,
    named_paths: Sequence[str] = (),
    other_prefixes: Sequence[str] = (),
    *,
    keep: Sequence[str] = (),
) -> Scan:
    """`user` runs the jobs, what lies under `prefix` is the stack's own, and `named_paths` are searched as well.

    `other_prefixes` are those of other stacks, which the search may not meet. Of the keep list only the host can tell
    whether a path exists, and where its links lead.
    """
    _check(user, prefix, named_paths)
    disk = Disk()
    own_prefix = disk.resolve(prefix) or os.path.normpath(prefix)
    places = survey(disk, user, own_prefix, named_paths)
    seen = look(disk, places)
    registry, graph = Registry(disk), PackageGraph(disk)

    owners = registry.owners([*seen.evidence, *seen.links])
    evidence = [seen.evidence[path] for path in sorted(seen.evidence)]
    copies = graph.copies({found: owners[found.path] for found in evidence if found.native and found.path in owners})
    unowned = [found for found in evidence if found.path not in owners]
    copies += strays.copies(disk, registry, unowned, seen.evidence, places.shared_prefixes)

    holders = {**{path: part for copy in copies for part in copy.parts for path in part.paths}, **graph.binaries}
    _add_links(disk, copies, holders, {link: real for link, real in seen.links.items() if link not in owners})
    programs = Needs(disk, places, copies, holders, pwd.getpwnam(user).pw_uid).record(registry, graph)
    pieces = {part.id: part for copy in copies for part in copy.parts}
    dependents = [part for part in (*graph.close(), *programs) if part.id not in pieces]

    parts = [*pieces.values(), *dependents]
    for part in parts:
        _examine(disk, part, trusted={0, pwd.getpwnam(user).pw_uid})
    for process in mapped_by(holders):
        if mapped := holder_of(process.path, holders):
            mapped.running.append(process)
    for path, reason in places.preloads.items():
        if preloaded := holder_of(path, holders):  # without it, every program would print an error as it starts
            preloaded.protection = f"preloaded through {reason}"
    for other in _other_stacks(disk, places, holders, other_prefixes):
        other_stacks.protect(disk, other, copies, dependents)
    kept = [os.path.normpath(path) for path in map(str.strip, keep) if disk.resolve(path)]
    _note_links(disk, parts, own_prefix)
    _name_users(copies, dependents)
    for copy in copies:
        _describe(disk, copy, places, seen)
    copies.sort(key=lambda copy: (copy.kind, copy.prefix, copy.owner, copy.version))
    environments = sorted(folder for folder in places.prefixes if disk.folder(f"{folder}/conda-meta"))
    homes = _homes(disk, {user, "root", *disk.names(HOMES), *(name for part in parts for name in part.other_users)})
    folders = sorted({*places.prefixes, *kept})
    return Scan(
        copies, dependents, _aliases(disk, parts), dict(sorted(disk.skipped.items())), environments, homes, folders
    )


def _check(user: str, prefix: str, named_paths: Sequence[str]) -> None:
    accounts.require(user)
    for path in (prefix, *named_paths):
        if not path.startswith("/") or not os.path.normpath(path).strip("/"):
            cause = "It is not an absolute path, or is the root."
            raise Refusal(f"{escape(path)!r} cannot be used here.", cause, "Name a folder such as /opt/mpi.")


def _add_links(disk: Disk, copies: list[Copy], holders: dict[str, Part], unowned: dict[str, str]) -> None:
    """Links that were made by hand elsewhere go when their target goes. The alternatives' own are dpkg's to update."""
    links: dict[str, list[str]] = {}
    for link, real in sorted(unowned.items()):
        target = holder_of(real, holders)
        if target and holders.keys().isdisjoint(lineage(link)) and not strays.is_alternative(disk, link):
            links.setdefault(target.id, []).append(link)
    for copy in copies:
        for target in list(copy.parts):
            for link in links.pop(target.id, ()):
                name = os.path.basename(link)
                sonames = {link: name} if ".so." in name else {}
                part = Part(part_id("nobody", "", link), strays.LINKS, "nobody", paths=[link], libraries=sonames)
                part.follows, part.requires = target.id, [[target.id]]
                copy.parts.append(part)


def _examine(disk: Disk, part: Part, trusted: set[int]) -> None:
    """What a system package installed is the system's, whoever owns the files."""
    uids = set()
    files = [file for path in part.paths for file in strays.tree(disk, path)]
    for path in (*files, *filter(None, [part.root])):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            uids.add(status.st_uid)
            if path in part.paths:
                part.identities[path] = identity(status)
                if os.statvfs(os.path.dirname(path)).f_flag & os.ST_RDONLY:
                    part.protection = "on a read-only file system"
    if part.owner not in ("dpkg", "rpm"):
        part.other_users = sorted(map(user_name, uids - trusted))
    part.network = next(filter(None, map(disk.on_server, filter(None, (part.root, *part.paths)))), "")


def _other_stacks(disk: Disk, places: Places, holders: dict[str, Part], given: Sequence[str]) -> list[str]:
    above = {folder for path in (*places.folders, *map(os.path.dirname, holders)) for folder in lineage(path)}
    found = {*other_stacks.among(disk, above | places.possible_stacks), *filter(None, map(disk.folder, given))}
    return sorted(found - {places.own_prefix})


def _note_links(disk: Disk, parts: list[Part], own_prefix: str) -> None:
    """People know a file by the link that they use, such as /usr/bin/mpirun."""
    owners = {path: part for part in parts for path in (*part.landmarks, *part.paths, *part.libraries)}
    for link, real in sorted(disk.links.items()):
        part = holder_of(real, owners)
        if part and link not in owners and not within(link, own_prefix) and not os.path.isdir(real):
            part.landmarks.append(link)


def _homes(disk: Disk, users: set[str]) -> dict[str, str]:
    homes = {user: pwd.getpwnam(user).pw_dir for user in sorted(users) if accounts.exists(user)}
    return {user: disk.resolve(home) or home for user, home in homes.items()}


def _name_users(copies: list[Copy], dependents: list[Part]) -> None:
    users: dict[str, list[Part]] = {}
    for part in (*dependents, *(part for copy in copies for part in copy.parts)):
        for needed in {needed for choices in part.requires for needed in choices}:
            users.setdefault(needed, []).append(part)
    for copy in copies:
        part_ids = {part.id for part in copy.parts}
        copy.needed_by = sorted(
            {user.label for id_ in part_ids for user in users.get(id_, ()) if user.id not in part_ids}
        )


def _describe(disk: Disk, copy: Copy, places: Places, seen: Sightings) -> None:
    copy.reached_by = sorted({reason for path in copy.paths for reason in seen.reached_by[path]})
    if copy.kind == signatures.OPEN_MPI:
        if within(copy.prefix, signatures.AWS_FOLDER):
            copy.vendor = "AWS"
        elif disk.read(f"{copy.prefix}/../VERSION", 5) == b"HPC-X" or "/hpcx" in copy.prefix:
            copy.vendor = "HPC-X"
    if copy.owner == "nobody" and not copy.reached_by and not _stands_alone(copy, places):
        copy.bundled_in = copy.prefix


def _stands_alone(copy: Copy, places: Places) -> bool:
    """Whether it was installed for its own sake, as /opt/openmpi/4.1 was, and /opt/solver/mpi was not."""
    if copy.prefix in places.shared_prefixes or within(copy.prefix, signatures.AWS_FOLDER):
        return True
    place = _OWN_FOLDER.fullmatch(copy.prefix)
    if place is None:
        return False
    is_whole = copy.parts[0].name == strays.WHOLE_FOLDER and not place["inner"]
    return is_whole or bool(signatures.PACKAGE_NAME.match(place["outer"].lower()))


def _aliases(disk: Disk, parts: list[Part]) -> dict[str, str]:
    above = {place for part in parts for path in (*part.paths, *part.landmarks) for place in lineage(path)}
    return {link: real for link, real in sorted(disk.links.items()) if real in above and os.path.isdir(real)}
