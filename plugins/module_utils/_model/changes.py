"""What a plan asks a host to change. These cross JSON as dictionaries, with every path escaped."""

from __future__ import annotations

import os
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Removal:
    """Packages of one manager, or unowned files, that go to the quarantine together."""

    manager: str  # dpkg, rpm, conda, pip or nobody
    packages: list[str] = field(default_factory=list)
    # conda: the environment. pip: the site-packages folder.
    root: str = ""
    # nobody: the files, links and whole folders to move. Otherwise: the files by which the copy was recognised.
    paths: list[str] = field(default_factory=list)
    # The `identity` of each path when it was inspected; the plan may be hours old when it is carried out.
    identities: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """One thing that activation keeps in place."""

    # directory, file, link, links (one for each file below a folder), or block (marked lines in someone else's file)
    kind: str
    path: str
    content: str = ""  # file: its text. link, links: the target. block: the lines between the markers.
    # These two apply to a block's file only if it has to be created.
    mode: int = 0o644
    owner: str = "root"
    # block: start, end, or guard (above the line at which a shell start-up file stops for non-interactive
    # shells; left out if there is none). One file can hold a block at each position.
    position: str = "end"


def identity(status: os.stat_result) -> str:
    """Changes when the file behind a name is replaced or rewritten, and survives a reboot."""
    return f"{status.st_ino}:{status.st_mode:o}:{status.st_uid}:{status.st_size}:{status.st_mtime_ns}"
