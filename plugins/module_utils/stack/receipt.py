"""The record of what is active on a host. docs/architecture.md lists its fields."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .. import formats
from ..errors import Refusal


def path(prefix: str) -> str:
    return f"{prefix}/receipt.json"


def hostfile(members: Iterable[Mapping[str, Any]], family: str) -> str:
    """For the launcher of `family`, mpich or openmpi. horovodrun reads Open MPI's format whatever the MPI."""
    between = ":" if family == "mpich" else " slots="
    return "".join(f"{each['contact']}{between}{each['slots']}\n" for each in members)


def read(prefix: str) -> dict[str, Any] | None:
    return formats.load(path(prefix))


def require(prefix: str) -> dict[str, Any]:
    if (found := read(prefix)) is None:
        raise Refusal(
            "No stack is active here.",
            f"{path(prefix)} does not exist.",
            "Run rankzero.stack.site, or set rankzero_prefix to where the stack was installed.",
        )
    return found
