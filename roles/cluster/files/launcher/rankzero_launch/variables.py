"""The variables that a script written for torchrun reads."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

PLACE = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
_OF_ONE_JOB = (*PLACE, "GROUP_RANK", "TORCHELASTIC_RUN_ID")
USERS_CHOICES = ("MASTER_ADDR", "MASTER_PORT", "OMP_NUM_THREADS")
# What we set for this rank, as JSON. It tells our values from the user's, for a launcher that the rank starts.
RECORD = "RANKZERO_RANK_VARIABLES"
_PYTHON_HOOKS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "site")


class Place(NamedTuple):
    rank: int
    size: int
    local_rank: int
    local_size: int


def at_start() -> dict[str, str]:
    """This process's variables as it got them. Python has since added one for the locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
    return dict(entry.partition("=")[::2] for entry in entries if entry)


def without_outer_rank(environment: Mapping[str, str]) -> dict[str, str]:
    """Without a place in another job, and without what we chose for that job."""
    ours = json.loads(environment.get(RECORD, "{}"))
    dropped = {RECORD, *_OF_ONE_JOB, *(name for name, value in ours.items() if environment.get(name) == value)}
    return {name: value for name, value in environment.items() if name not in dropped}


def for_rank(environment: Mapping[str, str], place: Place, defaults: Mapping[str, str]) -> dict[str, str]:
    """`defaults` apply where the user has set nothing."""
    ours = dict(zip(PLACE, map(str, place)))
    ours |= {name: value for name, value in defaults.items() if not environment.get(name)}
    python_path = ":".join(filter(None, [_PYTHON_HOOKS, environment.get("PYTHONPATH")]))
    return {**environment, **ours, RECORD: json.dumps(ours), "PYTHONPATH": python_path}
