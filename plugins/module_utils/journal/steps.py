"""What every journalled change can do. A step's fields are its record on disk, and so part of the format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from .. import commands
from ..errors import Refusal
from ..phrases import one_line

if TYPE_CHECKING:
    from .store import Record

FREE_SPACE = "Free some space, then run the same playbook again. Nothing is lost."


class Locked(Refusal):
    """Another program is using the package database. That passes by itself."""


class Blocked(Exception):
    """This step cannot be undone as the host is now. What it holds stays in the quarantine."""

    def __init__(self, reason: str, *, progress: bool = False) -> None:
        super().__init__(reason)
        self.progress = progress  # a part of it was undone


@dataclass
class Step:
    """`apply` and `undo` can be killed anywhere: either must then be able to run, from whatever state is left."""

    KIND: ClassVar[str]
    # purge, activation, preparation, leftover (set aside for good) or bookkeeping (not shown to people)
    ROLE: ClassVar[str]
    # Whether an interrupted `apply` is finished. Otherwise it is undone.
    RESUMES: ClassVar[bool] = True

    def describe(self) -> str:
        raise NotImplementedError

    def apply(self, record: Record) -> None:
        raise NotImplementedError

    def undo(self, record: Record) -> list[str]:
        """Returns remarks for the user. Raises `Blocked` after undoing what can be undone."""
        raise NotImplementedError

    def obstacles(self, record: Record) -> list[str]:
        """Read-only: what can be foreseen to block `undo`."""
        return []

    def require_tools(self) -> None:
        """Read-only: refuse if a package manager that the step needs is busy."""

    def files(self) -> list[str]:
        """The real paths of the files and whole folders that `apply` takes away."""
        return []

    def room(self) -> int:
        """The bytes that `apply` is expected to add to the quarantine's file system."""
        return 0


def call(command: Sequence[str], *, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """The output of a program that has to succeed."""
    done = commands.run(command, env=env, stdin=stdin)
    if done.returncode:
        raise failure(command[0], done.stderr or done.stdout)
    return done.stdout


def failure(program: str, output: str) -> Refusal:
    cause = one_line(output, 1500) or "It was killed, or said nothing."
    if is_disk_full(output):
        return Refusal(f"{program} ran out of disk space.", cause, FREE_SPACE)
    return Refusal(f"{program} failed.", cause, "Correct that, then run the same playbook again.")


def is_disk_full(output: str) -> bool:
    return any(sign in output for sign in ("No space left", "disk full", "disk is full", "enough free space"))
