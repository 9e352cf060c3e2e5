"""Whether the stack that a receipt describes is still there as it was."""

from __future__ import annotations

import os

from .._base import digests
from .._model.receipt import Receipt
from . import trees


def first(recorded: Receipt) -> str:
    """What is in the way of returning to it; empty if nothing."""
    for tree in (recorded["generation"], *recorded["folders"].values()):
        if found := trees.damage(tree, by_content=True):
            return found[0]
    return f"{recorded['mpi']['library']} has changed" if has_mpi_changed(recorded) else ""


def has_mpi_changed(recorded: Receipt) -> bool:
    adopted = recorded["mpi"]["library"]
    return bool(adopted) and not (os.path.isfile(adopted) and digests.of_file(adopted) == recorded["mpi"]["sha256"])
