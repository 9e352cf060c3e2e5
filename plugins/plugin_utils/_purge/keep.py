"""What the keep list protects on one host. Where an entry can be read in several ways, each of them counts."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import escape, lineage
from ...module_utils._base.phrases import printable
from ...module_utils._scan import signatures
from ...module_utils._scan.model import Part, Scan
from . import entries
from .paths import overlap, spellings

_UNPACKAGED = ("nobody", "program")


class KeepList:
    def __init__(self, listed: Sequence[str], user: str, scan: Scan) -> None:
        self._user = user
        self._scan = scan
        self._copy_of = {part.id: copy for copy in scan.copies for part in copy.parts}
        self._parts = [*(part for copy in scan.copies for part in copy.parts), *scan.dependents]
        self._known = {*scan.aliases, *_with_folders(self._parts)} if listed else set()
        pieces = [piece for entry in listed for piece in self._pieces(escape(entry.strip()))]
        self._meant = {piece: self._meant_by(piece) for piece in pieces}
        self.protected = {id_ for ids in self._meant.values() for id_ in ids}

    def understood(self) -> set[str]:
        """The entries that name something on this host."""
        return {piece for piece, ids in self._meant.items() if ids or self._exists(piece)}

    def check(self, host: str, understood: Collection[str], going: Collection[str]) -> None:
        """Refuses an entry that names nothing on any host, if it never could, or nearly names a part that would go.

        Any other may be there for another host, or for what has been purged already.
        """
        doomed = [part for part in self._parts if part.id in going]
        for piece in (piece for piece in self._meant if piece not in understood):
            problem = printable(f"rankzero_purge_keep cannot hold {piece[:200]!r}.")
            if cause := entries.flaw(piece):
                raise Refusal(problem, cause, "Write a package's name or an absolute path, with * if you like.", host)
            if near := printable(self._near_path(piece, doomed) or self._near_name(piece, doomed)):
                cause = f"It matches nothing, but is nearly {near}, which would be purged."
                raise Refusal(problem, cause, f"Write {near}, or take the entry out.", host)

    def _pieces(self, entry: str) -> list[str]:
        """A path that is there is never split. Of another, the words are entries if they name something."""
        if self._is_there(entry):
            return [entry]
        found = []
        for piece in entries.pieces(entry):
            words = entries.words(piece)
            is_list = len(words) > 1 and not self._is_there(piece)
            telling = (word for word in words if word.lower() != "mpi")  # as in "/opt/my mpi"
            found += words if is_list and any(map(self._meant_by, telling)) else [piece]
        return found

    def _is_there(self, piece: str) -> bool:
        return self._exists(piece) or not self._known.isdisjoint(self._patterns(piece))

    def _exists(self, piece: str) -> bool:
        return any(path in self._scan.folders for path in self._patterns(piece))

    def _meant_by(self, piece: str) -> set[str]:
        found = self._by_path(piece)
        for name, version in entries.as_names(piece):
            named = {part.id for part in self._parts if self._is_called(part, name)} or self._relatives(name)
            # A version chooses among several. One that no copy has may be out of date, and so narrows nothing.
            fitting = {id_ for id_ in named & self._copy_of.keys() if entries.fits(version, self._copy_of[id_].version)}
            found |= fitting or named
        if signatures.COMPILER.fullmatch(posixpath.basename(piece).lower()):  # it needs the headers, wherever they are
            found |= {part.id for id_ in found & self._copy_of.keys() for part in self._copy_of[id_].parts}
        return found

    def _by_path(self, piece: str) -> set[str]:
        patterns = self._patterns(piece)
        return {part.id for part in self._parts for pattern in patterns if _touches(pattern, part)}

    def _patterns(self, piece: str) -> list[str]:
        """Absolute ones. A relative path starts in any folder above a part that has its first name in it."""
        found = []
        for path in entries.as_paths(piece, self._user, self._scan.homes):
            found.append(path)
            if not path.startswith(("/", "*")):
                above = map(posixpath.split, sorted(self._known))
                first = path.partition("/")[0]
                found += [posixpath.join(folder, path) for folder, name in above if fnmatchcase(name, first)]
        return spellings(found, self._scan.aliases)

    def _is_called(self, part: Part, name: str) -> bool:
        """By its package, its software, one of its commands or libraries, or a folder that it lies in."""
        copy = self._copy_of.get(part.id)
        files = [posixpath.basename(path).lower() for path in _places(part)]
        folders = copy.prefix.lower().split("/")[1:] if copy else []
        if any(sign in name for sign in "*?["):  # lib* is about packages, though it fits a file of every copy
            names = [*_packages(part), *([*entries.titles(copy), *folders[-1:]] if copy else [])]
            names += [file for file in files if "." in name or not name.startswith(("lib", "*"))]
            return any(fnmatchcase(each.lower(), name) for each in names)
        if copy and not name.startswith("lib") and entries.stem(name) in entries.titles(copy):
            return True
        is_library = name.startswith("lib") and any(file.startswith(f"{name}.") for file in files)
        return is_library or name in (*map(str.lower, _packages(part)), *files, *folders)

    def _relatives(self, name: str) -> set[str]:
        """What another distribution, or another release of this one, calls by that name."""
        packages = (part for part in self._parts if part.owner in ("dpkg", "rpm"))
        return {part.id for part in packages if entries.stem(name) == entries.stem(_packages(part)[0])}

    def _near_name(self, piece: str, doomed: list[Part]) -> str:
        names = [name for part in doomed for name in _packages(part)]
        names += [self._copy_of[part.id].kind for part in doomed if part.id in self._copy_of]
        files = (posixpath.basename(path) for part in doomed for path in _places(part))
        names += filter(signatures.CANDIDATE.fullmatch, files)
        for written, __ in entries.as_names(piece):
            if signatures.ANY_BELONGING.fullmatch(written) or written in signatures.BELONGINGS:
                continue  # mpicc is no slip for mpich
            for name in names:
                if entries.is_slip(entries.without_release(written), entries.without_release(name)):
                    return name
        return ""

    def _near_path(self, piece: str, doomed: list[Part]) -> str:
        known = _with_folders(doomed)
        known |= {link for link, real in self._scan.aliases.items() if real in known}
        for path in entries.as_paths(piece, self._user, self._scan.homes):
            # The stack's own environment is on the list before it is made, and may be named much like another.
            if "/envs/" in path:
                path = path.partition("/envs/")[0] + "/envs"
            for start in lineage("/" + path.lstrip("/")):
                slips = sorted(place for place in known if entries.is_slip(start, place))
                if start not in self._known and start not in self._scan.folders and slips:
                    corrected = slips[0] + ("/" + path.lstrip("/"))[len(start) :]
                    if self._by_path(corrected) & {part.id for part in doomed}:
                        return corrected
        return ""


def check_fleet(lists: Mapping[str, KeepList], going: Mapping[str, Collection[str]]) -> None:
    understood = {piece for each in lists.values() for piece in each.understood()}
    for host, each in lists.items():
        each.check(host, understood, going[host])


def _packages(part: Part) -> list[str]:
    return [] if part.owner in _UNPACKAGED else [part.name.partition(":")[0]]


def _places(part: Part) -> list[str]:
    return [*part.paths, *part.landmarks, *part.libraries, *filter(None, [part.root])]


def _with_folders(parts: Iterable[Part]) -> set[str]:
    return {place for part in parts for path in _places(part) for place in lineage(path)}


def _touches(pattern: str, part: Part) -> bool:
    """A pattern protects what lies below it, and a folder that holds what it names; but a root holds other packages."""
    if part.root and overlap(pattern, part.root) and pattern.count("/") <= part.root.count("/"):
        return True
    files = (*part.paths, *part.landmarks, *part.libraries)
    return any(fnmatchcase(path, pattern) for path in _places(part)) or any(overlap(pattern, path) for path in files)
