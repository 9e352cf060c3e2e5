"""Turns removals into steps, refusing whatever can be refused before the first change."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence

from .._base.errors import Refusal
from .._base.paths import nearest, parents
from .._model.changes import Removal, identity
from .._system import safe_paths
from . import alternatives, dpkg_removal, environment_removal, linker, moves, operation, rpms
from .journal_files import FOLDER, Journal
from .steps import Step

MANAGERS = ("nobody", "conda", "pip", "rpm", "dpkg")
_ROOM_FOR_RECORDS = 1024 * 1024


def require_unchanged(removals: Sequence[Removal]) -> None:
    """A path that is gone is no objection: an interrupted run, or a host that shares it, has taken it."""
    for removal in removals:
        if removal.manager not in MANAGERS:
            raise Refusal(f"{removal.manager!r} is no package manager.", "It is unknown.", f"Use one of {MANAGERS}.")
        for path in removal.paths if removal.manager == "nobody" else []:
            safe_paths.require_expendable(path)
        for path, inspected in removal.identities.items():
            with contextlib.suppress(FileNotFoundError):
                if identity(os.lstat(path)) != inspected:
                    raise moves.changed_since(path)


def plan(removals: Sequence[Removal]) -> list[Step]:
    """Read-only. Packages of one manager and place go together, since they may depend on each other."""
    groups: dict[tuple[str, str], list[str]] = {}
    for removal in removals:
        if removal.manager != "nobody":
            groups.setdefault((removal.manager, removal.root), []).extend(removal.packages)
    planned: list[Step | None] = [moves.unowned(one.paths) for one in removals if one.manager == "nobody"]
    for manager, root in sorted(groups, key=lambda group: MANAGERS.index(group[0])):
        if manager in ("conda", "pip"):
            planned.append(environment_removal.plan(manager, root, groups[manager, root]))
        else:
            planned.append((rpms.plan_removal if manager == "rpm" else dpkg_removal.plan)(groups[manager, root]))
    steps = [step for step in planned if step]
    if not steps:
        return []
    leaving = {path for step in steps for path in step.files()}
    operation.require_unused(sorted(leaving))
    _require_room(sum(step.room() for step in steps))
    return [*_side_effects(leaving), *steps]


def carry_out(journal: Journal, steps: list[Step]) -> list[Step]:
    """Returns the steps that found something to take; a host that shares a path may have been quicker."""
    taken = []
    for record in operation.perform_all(journal, steps):
        if isinstance(record.step, moves.Move) and not os.listdir(record.slot):
            record.drop()
        else:
            taken.append(record.step)
    return taken


def _side_effects(leaving: set[str]) -> list[Step]:
    """Steps for what others would delete unrecorded: alternatives, and the links that ldconfig finds dangling."""

    def is_leaving(path: str) -> bool:
        name = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        return not leaving.isdisjoint([name, *parents(name)])

    def will_dangle(path: str) -> bool:
        return is_leaving(path) or is_leaving(os.path.realpath(path))

    links = [
        link
        for link, target in linker.links(linker.folders()).items()
        if ".so." in os.path.basename(link)
        and not target.startswith("/etc/alternatives/")
        and will_dangle(link)
        and not is_leaving(link)
    ]
    losing_files = {folder for path in leaving for folder in parents(path)}
    return [step for step in (alternatives.plan(will_dangle, losing_files), moves.unowned(links)) if step]


def _require_room(needed: int) -> None:
    free = shutil.disk_usage(nearest(FOLDER)).free
    if free < needed + _ROOM_FOR_RECORDS:
        raise Refusal(
            "The quarantine has too little disk space.",
            f"It needs {(needed + _ROOM_FOR_RECORDS) / 1e6:.1f} MB in {FOLDER}, and {free / 1e6:.1f} MB are free.",
            "Free some space there, or remove nothing, with rankzero_conflicts: shadow.",
        )
