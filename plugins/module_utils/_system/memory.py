"""How much memory a build may use."""

from __future__ import annotations

import os
from pathlib import Path, PurePosixPath

# A controller in /proc/self/cgroup -> where its groups are, and the file with the limit. Version 2 names none.
_LIMITS = {"": ("/sys/fs/cgroup", "memory.max"), "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")}


def limit() -> int:
    """The machine's, or less in a container or on a login node."""
    found = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for __, controller, group in (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()):
        if controller in _LIMITS:
            top, name = _LIMITS[controller]
            files = (Path(f"{top}{each}", name) for each in (group, *PurePosixPath(group).parents))
            texts = (file.read_text().strip() for file in files if os.access(file, os.R_OK))
            found += [int(text) for text in texts if text.isdigit()]
    return min(found)
