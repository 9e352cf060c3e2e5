"""The step that keeps Debian's alternatives, which forget a choice, and a manual selection, once its file is gone."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from .._base.phrases import some
from .._packages import dpkg
from .._system.programs import call
from .journal_files import BLOCKED, Record
from .steps import Blocked, Step


class Choice(TypedDict):
    group: str
    link: str
    path: str
    priority: str
    followers: list[list[str]]  # link, name, path
    selected: bool  # by hand


@dataclass
class Alternatives(Step):
    """Comes before the files go, and so is undone after they are back."""

    KIND = "alternatives"
    ROLE = "purge"

    choices: list[Choice]
    # Those that are folders which only lose files. A package's script may withdraw them; we do not.
    folders: list[str]

    def describe(self) -> str:
        return "alternatives: " + some(sorted({choice["group"] for choice in self.choices}))

    def apply(self, record: Record) -> None:
        for choice in self.choices:
            if choice["path"] not in self.folders:
                call(["update-alternatives", "--remove", choice["group"], choice["path"]])

    def undo(self, record: Record) -> list[str]:
        present = [choice for choice in self.choices if os.path.exists(choice["path"])]
        for choice in present:
            followers = [word for follower in choice["followers"] for word in ("--slave", *follower)]
            main = [choice["link"], choice["group"], choice["path"], choice["priority"]]
            call(["update-alternatives", "--install", *main, *followers])
            if choice["selected"] and not any(other["selected"] for other in _choices(choice["group"])):
                call(["update-alternatives", "--set", choice["group"], choice["path"]])
        absent = some(choice["path"] for choice in self.choices if choice not in present)
        if absent and any(one.number > record.number and one.state == BLOCKED for one in record.journal.records):
            raise Blocked(f"{absent} did not come back")
        return [f"the alternatives no longer offer {absent}, which is gone"] if absent else []


def plan(is_leaving: Callable[[str], bool], losing_files: set[str]) -> Alternatives | None:
    folder = f"{dpkg.FOLDER}/alternatives"
    groups = sorted(name for name in os.listdir(folder) if ".dpkg-" not in name) if os.path.isdir(folder) else []
    choices = [choice for group in groups for choice in _choices(group)]
    folders = [choice["path"] for choice in choices if os.path.realpath(choice["path"]) in losing_files]
    affected = [choice for choice in choices if choice["path"] in folders or is_leaving(choice["path"])]
    return Alternatives(affected, folders) if affected else None


def _choices(group: str) -> list[Choice]:
    """From the group's record: mode, link, pairs of name and link, an empty line, then each choice."""
    with open(f"{dpkg.FOLDER}/alternatives/{group}", "rb") as file:
        lines = iter(os.fsdecode(file.read()).split("\n"))
    mode, link = next(lines, ""), next(lines, "")
    followers = [(next(lines, ""), name) for name in iter(lambda: next(lines, ""), "")]
    current = os.readlink(name) if os.path.islink(name := f"/etc/alternatives/{group}") else ""
    return [
        Choice(
            group=group,
            link=link,
            path=path,
            priority=next(lines, "0"),
            followers=[[*follower, target] for follower in followers if (target := next(lines, ""))],
            selected=mode == "manual" and path == current,
        )
        for path in iter(lambda: next(lines, ""), "")
    ]
