"""Which parts can go without breaking one that stays."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ...module_utils._scan.model import Part


def removable(parts: Mapping[str, Part], wanted: Collection[str], expendable: Collection[str]) -> set[str]:
    """The ids that go: as many of `wanted` as can, and those of `expendable` that would break without them."""
    gone: set[str] = set()
    # Where any of several parts meets a need, one round may keep more than the next scan would.
    while going := _round({id_: part for id_, part in parts.items() if id_ not in gone}, wanted, expendable):
        gone |= going
    return gone


def supporters(parts: Mapping[str, Part], start: Iterable[str]) -> set[str]:
    """`start`, and what it needs to go on working. A link stays with its target."""
    staying = set(start)
    while True:
        unmet = [
            choices
            for id_ in staying
            for listed in parts[id_].requires
            if (choices := [choice for choice in listed if choice in parts]) and staying.isdisjoint(choices)
        ]
        forced = {choices[0] for choices in unmet if len(choices) == 1}
        forced |= {id_ for id_, part in parts.items() if part.follows in staying} - staying
        if not forced and not unmet:
            return staying
        staying |= forced or {min(unmet)[0]}


def _round(parts: Mapping[str, Part], wanted: Collection[str], expendable: Collection[str]) -> set[str]:
    staying = supporters(parts, (id_ for id_ in parts if id_ not in wanted and id_ not in expendable))
    going = {id_ for id_ in parts if id_ in wanted} - staying
    undecided = parts.keys() - staying - going
    while broken := {id_ for id_ in undecided - going if _breaks(parts, parts[id_], going)}:
        going |= broken
    return going


def _breaks(parts: Mapping[str, Part], part: Part, going: set[str]) -> bool:
    needs = ([choice for choice in choices if choice in parts] for choices in part.requires)
    return any(choices and going.issuperset(choices) for choices in needs)
