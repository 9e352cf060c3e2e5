"""What one host needs in order to prepare and activate, whichever playbook decided it."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._model import receipt
from ...module_utils._model.host_plan import Fields, HostPlan, Prerequisites
from ...module_utils._model.member import Member
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._model.receipt import Receipt
from .._cluster import membership

IMAGE = ""  # where a receipt lists something by host, an image has it under this name


def of(
    host: PlannedHost,
    prefix_owner: str,
    members: Sequence[Member],
    active: Receipt,
    *,
    packages: Sequence[str] = (),
    new_account: Fields | None = None,
) -> HostPlan:
    """`active` is the receipt that it is to have, without the members."""
    settings, facts, writes = host.settings, host.facts, prefix_owner == host.name
    has_key = writes and membership.installs_trust(settings, members)
    key = "none"
    if has_key:
        key = "rotated" if settings["rotate_keys"] else "kept"
    prerequisites: Prerequisites = {
        "prefix": settings["prefix"] if writes else "",
        "user": settings["user"],
        "new_account": new_account or {},
        "packages": list(packages),
        "key": key,
        "is_image": not settings["join"],
    }
    # A copy of an image is a host that the receipt does not know yet. It has the image's files.
    usual = next(iter(active["outposts"].values()))
    external_files = {name: active["outposts"].get(name, usual) for name in active["hosts"] or [IMAGE]}
    lacks_key = has_key and (settings["rotate_keys"] or not facts["public_key"])
    return {
        "name": host.name,
        "account": facts["account"],
        "as_root": facts["as_root"],
        "system_bashrc": facts["system_bashrc"],
        "stale_cache": facts["stale_cache"],
        "prefix_owner": prefix_owner,
        "prerequisites": prerequisites,
        "is_prepared": bool(host.receipt) and not (packages or new_account or lacks_key or facts["interrupted"]),
        "work": {},
        "receipt": {**active, "outposts": external_files},
        "external_files": external_files.get(host.name, usual),
        "python_site": "",
        "removals": [],
        "entries_in_place": "",
        "expect": {receipt.path(settings["prefix"]): facts["receipt_sha256"]} if writes else {},
    }
