"""Our fixes to upstream sources. Each is for a range of versions, and within that range it has to apply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .._base.releases import numbers


@dataclass(frozen=True)
class SourceEdit:
    """Every `old` in the file becomes `new`."""

    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Fix:
    """For the versions of `subject` from `since` on, and below `before` if that is set."""

    subject: str
    since: str
    before: str
    edits: Sequence[SourceEdit]

    def is_for(self, versions: Mapping[str, str]) -> bool:
        found = numbers(versions.get(self.subject, ""))
        return bool(found) and numbers(self.since) <= found and not (self.before and numbers(self.before) <= found)


def edits_for(fixes: Iterable[Fix], versions: Mapping[str, str]) -> list[SourceEdit]:
    return [edit for fix in fixes if fix.is_for(versions) for edit in fix.edits]
