"""The wheels of one Python environment, and one platform's part of a lock file."""

from __future__ import annotations

from typing import Any, TypedDict


class LockedFile(TypedDict, total=False):
    name: str
    version: str
    file: str
    sha256: str
    bytes: int
    url: str  # only if the requirement had one
    builds_with: list[str]  # only for a source


class WheelLock(TypedDict):
    key: str
    wheels: list[LockedFile]
    sources: list[LockedFile]


class PinnedArtifact(TypedDict, total=False):
    key: str
    source: dict[str, str]
    sha256: str  # a draft has none yet


class LockedPlatform(TypedDict):
    platform: dict[str, Any]
    instructions: list[str]
    versions: dict[str, str]
    artifacts: dict[str, PinnedArtifact]
    wheels: WheelLock | None
    packages: dict[str, Any] | None  # the archive of the distribution's packages
