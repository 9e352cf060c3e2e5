"""The record of what is active on a host. docs/architecture.md lists its fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._base import addresses, formats
from .._base.errors import Refusal

Receipt = Mapping[str, Any]


def path(prefix: str) -> str:
    return f"{prefix}/receipt.json"


def trial(prefix: str) -> str:
    """Like the prefix, it holds `current`, `env.sh` and a receipt: those of an upgrade that is not active."""
    return f"{prefix}/trial"


def trial_owner(prefix: str) -> str:
    """What the journal and the marked blocks call a stack's trial. No prefix has a space."""
    return f"{prefix} trial"


def read(prefix: str) -> dict[str, Any] | None:
    """An earlier release's may hold a credential, which is not to be copied on."""
    found: dict[str, Any] | None = addresses.cleaned(formats.load(path(prefix)))
    return found


def to_prove(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The receipt that verify judges, with its folder as `entrance`. A host that is in no cluster is one by itself."""
    entrance = settings["prefix"] if settings["switch"] else trial(settings["prefix"])
    if not settings["switch"] and read(entrance) is None:
        remedy = "Run rankzero.stack.site with rankzero_switch off, or unset that variable."
        raise Refusal("No upgrade is being tried here.", f"{path(entrance)} does not exist.", remedy)
    found = {**require(entrance), "entrance": entrance, "is_trial": not settings["switch"]}
    alone = {"name": name, "contact": "localhost", "address": "127.0.0.1", "interface": "lo", "slots": 2, "memlock": ""}
    return {**found, "members": found["members"] or [alone]}


def require(prefix: str) -> dict[str, Any]:
    if (found := read(prefix)) is None:
        raise Refusal(
            "No stack is active here.",
            f"{path(prefix)} does not exist.",
            "Run rankzero.stack.site, or set rankzero_prefix to where the stack was installed.",
        )
    return found
