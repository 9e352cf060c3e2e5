"""What every journalled change can do. A step's fields are its record on disk, and so part of the format."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from .journal_files import Record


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
