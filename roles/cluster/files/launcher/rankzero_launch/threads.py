"""How many threads a rank may compute with, so that the ranks of a host together do not overload it."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path


def for_each_of(local_size: int, host_cores: int) -> int:
    """A launcher may have bound this rank to fewer cores than its share."""
    return max(1, min(host_cores // local_size, cores_of(os.getpid())))


def cores_of(process: int) -> int:
    """Those that it may run on, within a container's quota. Like PyTorch, this counts no hyperthreads."""
    cores = len({_core(cpu) for cpu in os.sched_getaffinity(process)})
    with contextlib.suppress(OSError, ValueError):  # there is no quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, quota // period)
    return cores


def _core(cpu: int) -> str:
    try:
        return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    except OSError:
        return str(cpu)
