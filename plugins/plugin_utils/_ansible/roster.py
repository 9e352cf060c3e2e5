"""Who belongs to the cluster: what the inventory and the receipts say together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ansible.plugins.loader import lookup_loader

from .._settings.variables import DEFAULT_GROUP
from .action import Action, plain


@dataclass(frozen=True)
class Roster:
    expected: list[str]  # whether or not a receipt knows them; with those that --limit leaves out
    allowed: list[str]  # also those that stay if a receipt knows them. In the inventory's order.

    def with_known(self, known: Iterable[str]) -> list[str]:
        """The cluster, given the members that the receipts know."""
        chosen = {*self.expected, *known}
        return [name for name in self.allowed if name in chosen]


def of(action: Action) -> Roster:
    """rankzero_group is the whole cluster. Any other may be a part of it, so only leaving the inventory counts."""
    groups = action.variables["groups"]
    cluster = list(plain(groups.get(action.variable("rankzero_group") or DEFAULT_GROUP, [])))
    if set(action.asked) <= set(cluster):
        return Roster(cluster, cluster)
    named = _named_by_the_play(action)
    expected = list(dict.fromkeys([*named, *action.asked] if set(named).isdisjoint(cluster) else [*cluster, *named]))
    return Roster(expected, list(dict.fromkeys([*expected, *plain(groups["all"])])))


def _named_by_the_play(action: Action) -> list[str]:
    patterns = plain(action._templar.template(action._task.get_play().hosts))
    lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=action._loader, templar=action._templar)
    return list(plain(lookup.run(patterns, action.variables)))
