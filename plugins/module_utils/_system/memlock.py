"""The limit on locked memory, which RDMA needs."""

from __future__ import annotations

import contextlib
import re
import resource
from pathlib import Path

from . import hardware


def raise_to_highest() -> str:
    """Returns the most that sshd could grant. Asking PAM for more would make some distributions refuse every login."""
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY,) * 2)
        return "unlimited"
    of_init = re.findall(r"Max locked memory +\w+ +(\d+)", Path("/proc/1/limits").read_text())
    return hardware.kibibytes(int(of_init[0]) if of_init else resource.getrlimit(resource.RLIMIT_MEMLOCK)[1])


def exceeds(limit: str, other: str) -> bool:
    """Each is a number, or unlimited."""
    return other != "unlimited" and (limit == "unlimited" or int(limit) > int(other))
