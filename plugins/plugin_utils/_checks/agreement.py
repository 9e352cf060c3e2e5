"""Whether the hosts of a run are one cluster by their own receipts, so that a job can start on any of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import some
from .._plan import history

_REFRESH = "Run rankzero.stack.site, or the quicker rankzero.stack.members, on all hosts."


def check(views: Mapping[str, Mapping[str, Any]], cluster: Collection[str]) -> None:
    """`views` has what each host's check has found. `cluster` may have more hosts than the run."""
    if odd := history.odd_ones({name: view["identity"] for name, view in views.items()}):
        remedy = "Run rankzero.stack.site on all hosts, or rankzero.stack.rollback on those that went ahead."
        raise Refusal("Its generation differs from the others'.", odd[1], remedy, odd[0])
    for name, view in views.items():
        if gone := [member for member in view["left_out"] if member not in cluster]:
            cause = "That has left the inventory, and a job would still try to start ranks there."
            raise Refusal(f"Its hostfile lists {some(gone)}.", cause, _REFRESH, name)
        if view["unknown"]:
            cause = f"It joined the inventory after rankzero.stack.site last ran on {name}."
            raise Refusal(f"{name} does not know this host.", cause, _REFRESH, some(view["unknown"]))
    if found := history.minority({name: view["membership"] for name, view in views.items()}):
        cause = f"It and {found[1]} were last set up with different members, addresses or keys."
        raise Refusal("Its idea of the cluster differs from the others'.", cause, _REFRESH, some(found[0]))
