"""Checks the cache against what must be in it and what must not."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._base.errors import Refusal
from .._base.paths import escape, within
from .._packages.owners import package_owners
from . import cache, survey, trace
from .cache import CacheEntry

_REFRESH = "Run `sudo ldconfig`."


@dataclass(frozen=True)
class Violation:
    """All text is escaped. `path`, `owner` and `origin` describe the offending entry, if there is one."""

    soname: str | None
    problem: str
    cause: str
    remedy: str
    path: str | None = None
    owner: str | None = None
    origin: str | None = None


def check(
    absent: Sequence[str], present: Mapping[str, str], absent_paths: Sequence[str], fresh: bool
) -> list[Violation]:
    for path in [*present.values(), *absent_paths]:
        if not os.path.isabs(path):
            raise Refusal(f"Cannot check against {path!r}.", "It is not an absolute path.", "Start it with /.")
    host = _Host()
    return [
        *(violation for soname, prefix in present.items() if (violation := host.misplaced(soname, prefix))),
        *host.banned(absent, absent_paths),
        *(host.stale() if fresh else []),
    ]


def message(violations: Sequence[Violation]) -> str:
    """One package can bring a dozen libraries, so problems with the same cause and remedy share them."""
    groups: dict[tuple[str, str], list[str]] = {}
    for each in violations:
        groups.setdefault((each.cause, each.remedy), []).append(each.problem)
    return "\n".join(str(Refusal("\n".join(problems), *shared)) for shared, problems in groups.items())


class _Host:
    def __init__(self) -> None:
        self._cached = cache.entries()
        self._survey = survey.take(self._cached)

    def misplaced(self, soname: str, prefix: str) -> Violation | None:
        winner = cache.winner(soname, self._cached)
        name, wanted = escape(soname), escape(prefix)
        if winner is None:
            cause = f"No folder that ldconfig reads holds it for {trace.native_arch()}."
            remedy = f"Install it under {wanted}, list its folder in /etc/ld.so.conf.d, and run `sudo ldconfig`."
            if pending := [reason for reason in self._survey.stale_reasons if f"/{name} " in reason]:
                cause, remedy = f"The cache is stale: {pending[0]}.", _REFRESH
            return Violation(name, f"{name} is not in the loader's cache.", cause, remedy)
        if not os.path.exists(winner.path):
            problem = f"{name} is cached as {escape(winner.path)}, which does not exist."
            cause = "The library was removed after the cache was built."
            remedy = f"Install it again under {wanted}, and run `sudo ldconfig`."
            return Violation(name, problem, cause, remedy, escape(winner.path))
        real = os.path.realpath(winner.path)
        if within(real, os.path.realpath(prefix)):
            return None
        instead = f", or list the folder under {wanted} in a file that sorts first in /etc/ld.so.conf.d"
        return self._blame([(winner, f"{name} resolves to {escape(real)}, not to {wanted}.")], instead)[0]

    def banned(self, globs: Sequence[str], paths: Sequence[str]) -> list[Violation]:
        places = {form: path for path in paths for form in (os.path.normpath(path), *_behind_folder_links(path))}
        offenders = []
        for entry in self._cached:
            name, where = escape(entry.soname), escape(entry.path)
            if entry.arch == trace.native_arch() and any(fnmatch.fnmatchcase(entry.soname, glob) for glob in globs):
                offenders.append((entry, f"{name} is in the loader's cache, as {where}."))
            elif places and (place := _leads_into(entry.path, places)):
                offenders.append((entry, f"{name} is cached as {where}; nothing may lead to {escape(place)}."))
        return self._blame(offenders, "")

    def stale(self) -> Iterator[Violation]:
        if reasons := self._survey.stale_reasons:
            yield Violation(None, "The loader's cache is stale.", f"{'; '.join(reasons)}.", _REFRESH)

    def _blame(self, offenders: list[tuple[CacheEntry, str]], alternative: str) -> list[Violation]:
        """Say for each entry who put it there."""
        owners = owners_of([entry for entry, __ in offenders])
        violations = []
        for entry, problem in offenders:
            owner, origin = owners[entry], escape(self._survey.origin(entry))
            searched = f"{origin} lists its folder" if origin else "ldconfig reads its folder"
            if not os.path.exists(entry.path):
                cause, remedy = "The file is gone, and the cache is stale.", _REFRESH
            elif os.path.dirname(entry.path) not in self._survey.folders:
                cause, remedy = "Its folder is no longer listed, and the cache is stale.", _REFRESH
            elif owner == "nobody":
                cause = f"No package owns it, and {searched}."
                remedy = f"Move it away{alternative}; then run `sudo ldconfig`."
            else:
                cause = f"The package {owner} installed it, and {searched}."
                remedy = f"Remove that package{alternative}; then run `sudo ldconfig`."
            violations.append(
                Violation(escape(entry.soname), problem, cause, remedy, escape(entry.path), owner, origin or None)
            )
        return violations


def owners_of(entries: Sequence[CacheEntry]) -> dict[CacheEntry, str]:
    """`manager:package` or `nobody`. A link that ldconfig or update-alternatives made counts as its target's."""
    real = {entry: os.path.realpath(entry.path) for entry in entries}
    owners = package_owners(sorted({*real.values(), *(entry.path for entry in entries)})) if entries else {}
    return {entry: owners.get(entry.path) or owners.get(real[entry]) or "nobody" for entry in entries}


def _behind_folder_links(path: str) -> Iterator[str]:
    """Other spellings of the same name, as /lib has on a merged /usr. A link to a file does not ban its target."""
    folder, name = os.path.split(os.path.normpath(path))
    yield os.path.join(os.path.realpath(folder), name)
    if os.path.isdir(path):
        yield os.path.realpath(path)


def _leads_into(path: str, places: Mapping[str, str]) -> str | None:
    forms = {path, os.path.realpath(path), *_behind_folder_links(path)}
    return next((given for place, given in places.items() if any(within(form, place) for form in forms)), None)
