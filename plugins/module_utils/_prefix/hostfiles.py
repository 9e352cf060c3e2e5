"""The list of hosts for a launcher. Its family is mpich or openmpi."""

from __future__ import annotations

from collections.abc import Iterable

from .._model.member import Member


def text(members: Iterable[Member], family: str) -> str:
    """horovodrun reads Open MPI's format whatever the MPI."""
    between = ":" if family == "mpich" else " slots="
    return "".join(f"{each['contact']}{between}{each['slots']}\n" for each in members)


def option(family: str) -> str:
    return "-f" if family == "mpich" else "--hostfile"
