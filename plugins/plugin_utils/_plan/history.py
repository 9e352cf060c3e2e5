"""Which generation came before the active one, and whether the hosts have the same."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, cast

from ...module_utils._base import digests
from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import some
from ...module_utils._model.member import Member
from ...module_utils._model.receipt import Receipt
from ...module_utils._model.settings import overridden
from .._settings.variables import of_the_stack

_OF_THE_HOST = ("format", "hosts", "user", "members", "previous", "rolled_back")
_SITE = "Run rankzero.stack.site on all hosts, with the earlier variables or lock file."


def followed(active: Receipt, new: Receipt) -> Receipt:
    """`new`, which remembers `active` if that is another stack."""
    if active and active["folders"] != new["folders"]:
        return {**new, "previous": _stack_of(active), "rolled_back": False}
    return {**new, "previous": active.get("previous"), "rolled_back": active.get("rolled_back", False)}


def rolled_back(receipts: Mapping[str, Receipt]) -> dict[str, Receipt]:
    """A host that is back already stays, so a second run changes nothing, and completes one that was cut short."""
    found = {name: _returned(active) for name, active in receipts.items()}
    odd = odd_ones({name: identity(each) for name, each in found.items()})
    new = [name for name, active in receipts.items() if not (active["previous"] or active["rolled_back"])]
    if new and (odd or len(new) == len(receipts)):
        cause = "It has had no other stack, or that was pruned."
        raise Refusal("There is no generation to return to.", cause, _SITE, some(new))
    if odd:
        remedy = f"If only some hosts were upgraded, name those with --limit. Or: {_SITE}"
        raise Refusal("A rollback would leave it on another generation than the others.", odd[1], remedy, odd[0])
    return found


def marked(members: Sequence[Member], receipts: Mapping[str, Receipt]) -> list[Member]:
    """Each member of the run with the stack that it is to have, so that a run which leaves it out still knows."""
    return [{**each, "stack": _mark(receipts[each["name"]])} if each["name"] in receipts else each for each in members]


def check_left_out(members: Sequence[Member], receipts: Mapping[str, Receipt]) -> None:
    """A rollback under --limit may bring hosts back to the others, but not away from them."""
    ours = _mark(next(iter(receipts.values())))
    for member in members:
        theirs = member.get("stack", {})
        part = "folders" if theirs.get("platform") == ours["platform"] else "settings"
        if member["name"] not in receipts and theirs.get(part) != ours[part]:
            cause = "It is not known to have the generation that the others return to, so jobs across them would fail."
            remedy = f"Roll back without --limit. Or: {_SITE}"
            raise Refusal("It cannot be left out of this rollback.", cause, remedy, member["name"])


def identity(active: Receipt) -> dict[str, Any]:
    return {
        "generation": active["generation"].rpartition("/")[2],
        "platform": active["platform"],
        "folders": digests.key(active["folders"]),
        "settings": of_the_stack(active["settings"]),
    }


def odd_ones(identities: Mapping[str, Mapping[str, Any]]) -> tuple[str, str] | None:
    """The hosts that differ from most, and how. Platforms have keys of their own, so only their variables compare."""
    platforms = {each["platform"] for each in identities.values()}
    for platform in sorted(platforms):
        folders = {name: each["folders"] for name, each in identities.items() if each["platform"] == platform}
        if found := minority(folders):
            odd, usual = found
            cause = f"It has {identities[odd[0]]['generation']}, and {usual} has {identities[usual]['generation']}."
            return some(odd), cause + _settings(identities[odd[0]], identities[usual])
    if len(platforms) > 1 and (
        found := minority({name: digests.key(each["settings"]) for name, each in identities.items()})
    ):
        odd, usual = found
        return some(odd), f"It was set up otherwise than {usual}.{_settings(identities[odd[0]], identities[usual])}"
    return None


def _mark(active: Receipt) -> dict[str, str]:
    found = identity(active)
    return {"platform": found["platform"], "folders": found["folders"], "settings": digests.key(found["settings"])}


def minority(values: Mapping[str, str]) -> tuple[list[str], str] | None:
    ((usual, __),) = Counter(values.values()).most_common(1)
    odd = [name for name, value in values.items() if value != usual]
    return (odd, next(name for name, value in values.items() if value == usual)) if odd else None


def _settings(one: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    names = [f"rankzero_{name}" for name, value in one["settings"].items() if other["settings"][name] != value]
    return f" They differ in {some(names)}." if names else ""


def _stack_of(active: Receipt) -> Receipt:
    parts = {part: value for part, value in active.items() if part not in _OF_THE_HOST}
    return cast("Receipt", {**parts, "settings": of_the_stack(active["settings"])})


def _returned(active: Receipt) -> Receipt:
    if not (previous := active["previous"]):
        return active
    return {
        **active,
        **previous,
        "settings": overridden(active["settings"], of_the_stack(previous["settings"])),
        # An MPI that was kept since is still there, and so is one that was adopted since.
        "other_mpi": any(each.get("other_mpi") for each in (active, previous)),
        "previous": None,
        "rolled_back": True,
    }
