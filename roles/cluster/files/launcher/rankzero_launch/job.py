"""What mpiexec.py tells every rank.py, through one variable."""

from __future__ import annotations

import json
from typing import NamedTuple

from .meeting import Meeting

VARIABLE = "OMPI_RANKZERO_JOB"  # Open MPI hands on to other hosts only the variables that begin like this


class Job(NamedTuple):
    family: str  # mpich or openmpi
    meeting: Meeting | None  # None if no port was free for it
    ports: str
    users_choices: dict[str, str]  # that Open MPI would not hand on
    ends_with_first_failure: bool
    folder: str = ""  # to work in; empty if the launcher sees to that

    def to_text(self) -> str:
        return json.dumps(self)


def from_text(text: str) -> Job:
    family, meeting, *others = json.loads(text)
    return Job(family, meeting and Meeting(*meeting), *others)
