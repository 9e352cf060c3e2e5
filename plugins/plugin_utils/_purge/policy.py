"""Decides, from a host's scan and the user's settings, what goes to the quarantine and what stays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._base import titles
from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import within
from ...module_utils._base.phrases import printable, some
from ...module_utils._model.changes import Removal
from ...module_utils._scan.model import Copy, Part, Scan
from ...module_utils._scan.signatures import AWS_FOLDER, PROTOBUF
from .graph import removable, supporters
from .keep import KeepList, check_fleet
from .paths import Selection

PURGE, KEEP, SHADOW, REPORT = "purge", "keep", "shadow", "report"

_MOST_NAMES = 8
_NAME_IT = "name it in rankzero_purge_paths to remove it"

_Verdict = tuple[str, str]  # action, reason
_Shared = tuple[str, str]  # a part's place on a file server, and its name


@dataclass(frozen=True)
class Policy:
    mode: str = PURGE  # purge, shadow or report
    keep: Sequence[str] = ()  # names and paths, as people write them; see keep.py
    remove: Sequence[str] = ()  # paths under which what is otherwise only reported or shadowed goes too
    allow_dependents: bool = False
    user: str = "root"
    chosen_packages: Sequence[str] = ()  # the distribution's packages that are the stack's MPI
    protobuf: bool = True
    chosen_folder: str = ""  # of an MPI that the stack adopts
    chosen_library: str = ""


@dataclass(frozen=True)
class Decision:
    action: str  # purge, keep, shadow or report
    copy: Copy
    parts: Sequence[Part]
    reason: str

    def __str__(self) -> str:
        copy = self.copy
        title = " ".join(filter(None, [titles.title(copy.kind), copy.version, copy.vendor and f"[{copy.vendor}]"]))
        owner = "no package" if copy.owner == "nobody" else copy.owner
        names = _listing(part.paths[0] if part.follows else part.name for part in self.parts)
        return printable(f"{self.action} {title} in {copy.prefix} ({owner}: {names}): {self.reason}")


@dataclass(frozen=True)
class PurgePlan:
    """Paths are escaped. The chosen MPI, and protobuf when it is left alone, count as neither purged nor remaining."""

    decisions: list[Decision]  # in report mode, what a purge would do
    removals: list[Removal]
    purged_paths: list[str]  # library files that go
    purged_sonames: list[str]  # of which no foreign copy remains; the stack's own may bear one of them
    remaining_paths: list[str]
    remaining_sonames: list[str]
    needed_sonames: list[str]  # remaining ones that the stack must not shadow, since a program that stays loads them
    chosen_libraries: Mapping[str, str]  # path -> soname


def decide_fleet(scans: Mapping[str, dict[str, Any]], policies: Mapping[str, Policy]) -> dict[str, PurgePlan]:
    """What hosts share goes only if each of them lets it go, and the first one moves it.

    A scan is `Scan.to_dict()`. Raises `Refusal` for a mistake in the keep list, and if a running process maps
    what would go.
    """
    found = {host: Scan.from_dict(scan) for host, scan in scans.items()}
    lists = {host: KeepList(policies[host].keep, policies[host].user, found[host]) for host in found}
    keepers: dict[_Shared, str] = {}
    while True:
        judges = {host: _Judge(host, found[host], policies[host], lists[host].protected, keepers) for host in found}
        movers = {shared: host for host in reversed(judges) for shared in judges[host].shared(going=True)}
        vetoes = {shared: host for host in judges for shared in judges[host].shared(going=False) if shared in movers}
        if vetoes.keys() <= keepers.keys():
            check_fleet(lists, {host: judge.doomed for host, judge in judges.items()})
            return {host: judge.plan(movers) for host, judge in judges.items()}
        keepers.update(vetoes)


class _Judge:
    def __init__(self, host: str, scan: Scan, policy: Policy, kept: set[str], keepers: Mapping[_Shared, str]) -> None:
        self._host = host
        self._keepers = keepers
        self._scan = scan
        self._policy = policy
        self._kept = kept
        self._selection = Selection(policy.remove, scan.aliases)
        pieces = {part.id: part for copy in scan.copies for part in copy.parts}
        self._parts = {**pieces, **{part.id: part for part in scan.dependents}}
        self._exempt = {
            part.id: verdict for copy in scan.copies for part in copy.parts if (verdict := self._exemption(copy, part))
        }
        self._expendable = {part.id for part in scan.dependents if policy.allow_dependents and not self._guard(part)}
        wanted = pieces.keys() - self._exempt.keys()
        self.doomed = removable(self._parts, wanted, self._expendable)
        self._users: dict[str, set[str]] = {}
        for part in self._parts.values():
            for needed in (needed for choices in part.requires for needed in choices):
                self._users.setdefault(needed, set()).add(part.id)

    def shared(self, going: bool) -> list[_Shared]:
        return [_shared(part) for id_, part in self._parts.items() if part.network and (id_ in self.doomed) == going]

    def plan(self, movers: Mapping[_Shared, str]) -> PurgePlan:
        doomed = self.doomed if self._policy.mode == PURGE else set()
        _refuse_running(self._host, [self._parts[id_] for id_ in sorted(doomed)])
        # What another host moves may still be there when this one is checked.
        going = {id_ for id_ in doomed if movers.get(_shared(self._parts[id_]), self._host) == self._host}
        foreign = {part.id for copy in self._scan.copies if not self._no_conflict(copy) for part in copy.parts}
        purged, remaining = self._libraries(foreign & going), self._libraries(foreign - going)
        staying = {id_: part for id_, part in self._parts.items() if id_ not in going}
        users = {part.id for part in self._scan.dependents if part.id in staying} - self._expendable
        applications = (copy for copy in self._scan.copies if copy.bundled_in and copy.reached_by)
        users |= {part.id for copy in applications for part in copy.parts if part.id in staying}
        # conda's programs find their libraries by RPATH, which nothing of ours comes before.
        needed = {id_ for id_ in supporters(staying, users) & foreign if staying[id_].owner != "conda"}
        return PurgePlan(
            decisions=[decision for copy in self._scan.copies for decision in self._decisions(copy)],
            removals=_removals(part for id_, part in self._parts.items() if id_ in going),
            purged_paths=sorted(purged),
            purged_sonames=sorted(set(purged.values()) - set(remaining.values())),
            remaining_paths=sorted(remaining),
            remaining_sonames=sorted(set(remaining.values())),
            needed_sonames=sorted(set(self._libraries(needed).values())),
            chosen_libraries=self._libraries(
                part.id for copy in self._scan.copies if self._is_adopted(copy) for part in copy.parts
            ),
        )

    def _no_conflict(self, copy: Copy) -> str:
        if self._is_adopted(copy) or any(self._is_chosen(part) for part in copy.parts):
            return "it is the chosen MPI"
        return "the stack has no protobuf of its own" if copy.kind == PROTOBUF and not self._policy.protobuf else ""

    def _is_adopted(self, copy: Copy) -> bool:
        """A prefix such as /usr/local may hold other copies besides."""
        folder = self._policy.chosen_folder
        is_inside = folder not in ("", "/", "/usr", "/usr/local") and within(copy.prefix, folder)
        return copy.kind != PROTOBUF and (is_inside or self._policy.chosen_library in copy.paths)

    def _is_chosen(self, part: Part) -> bool:
        return part.owner in ("dpkg", "rpm") and part.name.partition(":")[0] in self._policy.chosen_packages

    def _exemption(self, copy: Copy, part: Part) -> _Verdict | None:
        """Why a part stays whether or not anything needs it."""
        if reason := self._no_conflict(copy):
            return KEEP, reason
        if verdict := self._guard(part):
            return verdict
        if part.follows:
            return None
        if copy.bundled_in and copy.owner != "nobody":
            return REPORT, f"it is a piece of {copy.bundled_in}"
        if copy.bundled_in and not self._selection.names(part):
            return REPORT, f"no search path leads to it, and it may be a piece of other software; {_NAME_IT}"
        return (SHADOW, "rankzero_conflicts is shadow") if self._policy.mode == SHADOW else None

    def _guard(self, part: Part) -> _Verdict | None:
        """What protects any part, be it of a copy or one that needs a copy."""
        if part.id in self._kept:
            return KEEP, "it is on the keep list"
        if part.protection:
            return KEEP, f"it is {part.protection}"
        if self._is_chosen(part):
            return KEEP, "it is the chosen MPI"
        if (keeper := self._keepers.get(_shared(part), self._host)) != self._host:
            return KEEP, f"{keeper} shares it and keeps it"
        if self._selection.names(part):
            return None
        if any(within(path, AWS_FOLDER) for path in part.paths):
            return SHADOW, f"AWS's tools use it; {_NAME_IT}"
        if part.other_users:
            owners = _listing(part.other_users)
            return REPORT, f"it belongs to {owners}, not to root or {self._policy.user}; {_NAME_IT}"
        return (REPORT, f"it is on a network file system; {_NAME_IT}") if part.network else None

    def _decisions(self, copy: Copy) -> list[Decision]:
        groups: dict[_Verdict, list[Part]] = {}
        for part in copy.parts:
            groups.setdefault(self._verdict(copy, part), []).append(part)
        return [Decision(action, copy, parts, reason) for (action, reason), parts in groups.items()]

    def _verdict(self, copy: Copy, part: Part) -> _Verdict:
        if part.follows and part.id not in self.doomed and part.id not in self._exempt:
            return self._verdict(copy, self._parts[part.follows])
        if part.id in self.doomed:
            users = self._affected([other.id for other in copy.parts], self.doomed & self._expendable)
            removed = [user.label for user in users if user.owner != "program"]
            broken = [user.label for user in users if user.owner == "program"]
            reasons = [f"reached by {_listing(copy.reached_by)}" if copy.reached_by else "a build could pick it up"]
            if removed:
                reasons.append(f"{_listing(removed, None)} removed with it")
            if broken:
                reasons.append(f"{_listing(broken, None)} left without it")
            return PURGE, "; ".join(reasons)
        part_ids = {other.id for other in copy.parts}
        staying = self._parts.keys() - self.doomed
        users = self._affected([part.id], part_ids & staying)
        outsiders = {id_ for inner in (part, *users) for id_ in self._users.get(inner.id, set()) & staying - part_ids}
        needed_by = _listing(self._parts[id_].label for id_ in outsiders)
        if part.id in self._exempt:
            action, reason = self._exempt[part.id]
            return action, f"{reason}; needed by {needed_by}" if outsiders and not self._no_conflict(copy) else reason
        insiders = self._users.get(part.id, set()) & staying
        return KEEP, f"needed by {needed_by or _listing(self._parts[id_].label for id_ in insiders)}"

    def _affected(self, start: Iterable[str], among: set[str]) -> list[Part]:
        """Those of `among` that need one of `start`, directly or through one another."""
        found: set[str] = set()
        pending = list(start)
        while pending:
            new = self._users.get(pending.pop(), set()) & among - found
            found |= new
            pending += new
        return [self._parts[id_] for id_ in sorted(found)]

    def _libraries(self, ids: Iterable[str]) -> Mapping[str, str]:
        return {path: soname for id_ in ids for path, soname in self._parts[id_].libraries.items()}


def _removals(parts: Iterable[Part]) -> list[Removal]:
    """One for each package database, so that its manager sees the whole set, and one for all unowned files."""
    removals: dict[tuple[str, str], Removal] = {}
    for part in parts:
        if part.owner != "program":
            removal = removals.setdefault((part.owner, part.root), Removal(part.owner, root=part.root))
            removal.packages.extend([] if part.owner == "nobody" else [part.name])
            removal.paths.extend(part.paths)
            removal.identities.update(part.identities)
    return [removals[key] for key in sorted(removals)]


def _shared(part: Part) -> _Shared:
    return part.network, part.name


def _refuse_running(host: str, parts: Sequence[Part]) -> None:
    if processes := {process.pid: process for part in parts for process in part.running}:
        first = processes[min(processes)]
        others = f" So do {len(processes) - 1} more, with the ids {_listing(map(str, processes.keys() - {first.pid}))}."
        raise Refusal(
            "A running job uses what the purge would remove.",
            f"Process {first.pid} of {first.user} ({first.command}) maps {first.path}.{others * (len(processes) > 1)}",
            "Wait for it to end, add that path to rankzero_purge_keep, or set rankzero_conflicts to shadow.",
            host,
        )


def _listing(names: Iterable[str], most: int | None = _MOST_NAMES) -> str:
    return some(sorted(names), most)
