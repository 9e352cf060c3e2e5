"""Plans from the hosts' receipts alone: the stack stays as it is or as it was, and the members are the inventory's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._base.errors import Refusal
from ...module_utils._model.receipt import Receipt
from .._cluster import membership
from .._cluster.membership import Member
from .._settings import settings as variables
from .._settings.settings import Settings
from .._stack.planned_host import PlannedHost
from . import fleet, history, host_plan

# The others need site.
_REFRESHED = ("interface", "slots", "port_range", "manage_names", "manage_ssh")


def make(
    names: Sequence[str],
    given: Sequence[Settings],
    facts: Sequence[Mapping[str, Any]],
    group: Sequence[str],
    rolls_back: bool,
) -> dict[str, Any]:
    hosts = [_host(name, own, found) for name, own, found in zip(names, given, facts)]
    fleet.check_shared(hosts, ["prefix", "launcher", "port_range", "manage_names", "manage_ssh"])
    sharers = fleet.sharers(hosts, fleet.absent(hosts, group))
    receipts: Mapping[str, Receipt] = {host.name: _continued(host, sharers[host.name]) for host in hosts}
    if rolls_back:
        receipts = history.rolled_back(receipts)
        for host in hosts:
            if damage := host.facts["previous_damage"]:
                remedy = "Run rankzero.stack.site with the earlier variables or lock file."
                raise Refusal("The previous generation is not whole.", f"{damage}.", remedy, host.name)
    members = membership.members(hosts, group)
    for member in members:
        member |= {"mpi": receipts[member["name"]]["folders"]["mpi"]} if member["name"] in receipts else {}
    if rolls_back:
        history.check_left_out(members, receipts)
    _check_launchers(members, receipts)
    shares = {host.name: host_plan.of(host, sharers[host.name][0].name, members, receipts[host.name]) for host in hosts}
    return {
        "hosts": shares,
        "members": history.marked(members, receipts),
        "writers": {name: own["writer"] for name, own in shares.items()},
        "lost": membership.lost(hosts, group),
    }


def _continued(host: PlannedHost, sharers: Sequence[PlannedHost]) -> dict[str, Any]:
    """Its receipt, with what this run says about the cluster."""
    if not host.receipt:
        cause = f"{host.settings['prefix']} has no receipt."
        raise Refusal("No stack is active here.", cause, "Run rankzero.stack.site first.", host.name)
    settings = {**host.receipt["settings"], **{name: sharers[0].settings[name] for name in _REFRESHED}}
    return {**host.receipt, "hosts": [each.name for each in sharers], "settings": settings, "members": []}


def _host(name: str, given: Settings, facts: Mapping[str, Any]) -> PlannedHost:
    active = facts["receipt"] or {"settings": {}, "user": given["user"]}
    if given["user"] != active["user"]:
        cause = f"The stack is set up for {active['user']}, and rankzero_user is {given['user']}."
        raise Refusal("The job user would change.", cause, "Run rankzero.stack.site.", name)
    own = {each: given[each] for each in (*_REFRESHED, "rotate_keys") if each in given}
    return PlannedHost(name, variables.complete(given, active["settings"], own, {"join": True}), facts)


def _check_launchers(members: Sequence[Member], receipts: Mapping[str, Receipt]) -> None:
    """A launcher starts its remote half under its own path."""
    for name, active in receipts.items():
        others = [each["name"] for each in members if each["mpi"] != active["folders"]["mpi"]]
        if others and not active["mixed"]:
            cause = f"Its launcher is in {active['folders']['mpi']}, which is not the active MPI on {others[0]}."
            raise Refusal("It could not start ranks on the others.", cause, "Run rankzero.stack.site on all.", name)
