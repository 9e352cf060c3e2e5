"""What one host needs in order to prepare and activate, whichever playbook decided it."""

# pylint: disable=dangerous-default-value  # a Mapping is read-only, which mypy enforces
from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._model import receipt
from ...module_utils._model.receipt import Receipt
from .._cluster import membership
from .._cluster.membership import Member
from .._stack.planned_host import PlannedHost


def of(
    host: PlannedHost,
    writer: str,
    members: Sequence[Member],
    active: Receipt,
    *,
    packages: Sequence[str] = (),
    new_account: Mapping[str, Any] = {},
) -> dict[str, Any]:
    """`active` is the receipt that it is to have, without the members."""
    settings, facts, writes = host.settings, host.facts, writer == host.name
    has_key = writes and membership.installs_trust(settings, members)
    ground = {
        "prefix": settings["prefix"] if writes else "",
        "user": settings["user"],
        "new_account": new_account,
        "packages": packages,
        "key": ("rotated" if settings["rotate_keys"] else "kept") if has_key else "none",
        "is_image": not settings["join"],
    }
    usual = next(iter(active["outposts"].values()))  # an image has them under no name
    outposts = {name: active["outposts"].get(name, usual) for name in active["hosts"] or [""]}
    lacks_key = has_key and (settings["rotate_keys"] or not facts["public_key"])
    return {
        **{name: facts[name] for name in ("account", "system_bashrc", "as_root", "stale_cache")},
        "name": host.name,
        "writer": writer,
        "ground": ground,
        "is_prepared": bool(host.receipt) and not (packages or new_account or lacks_key or facts["interrupted"]),
        "receipt": {**active, "outposts": outposts},
        "outposts": outposts.get(host.name, usual),
        "removals": [],
        "expect": {receipt.path(settings["prefix"]): facts["receipt_sha256"]} if writes else {},
    }
