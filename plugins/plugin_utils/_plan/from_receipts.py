"""Plans from the hosts' receipts alone: the stack stays as it is or as it was, and the members are the inventory's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...module_utils._base.errors import Refusal
from ...module_utils._model.host_plan import HostPlan
from ...module_utils._model.member import Member
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._model.receipt import Receipt
from ...module_utils._model.settings import by_name, overridden
from .._cluster import membership
from .._settings.resolution import REFRESHED
from . import fleet, history, host_plan


class RefreshPlan(TypedDict):
    hosts: dict[str, HostPlan]
    members: list[Member]
    lost: list[str]


def make(hosts: Sequence[PlannedHost], group: Sequence[str], rolls_back: bool) -> RefreshPlan:
    for host in hosts:
        _check_job_user(host)
    fleet.check_shared(hosts, ["prefix", "launcher", "port_range", "manage_names", "manage_ssh"])
    peers = fleet.prefix_peers(hosts, fleet.absent(hosts, group))
    receipts = {host.name: _continued(host, peers[host.name]) for host in hosts}
    if rolls_back:
        receipts = history.rolled_back(receipts)
        for host in hosts:
            if damage := host.facts["previous_damage"]:
                remedy = "Run rankzero.stack.site with the earlier variables or lock file."
                raise Refusal("The previous generation is not whole.", f"{damage}.", remedy, host.name)
    members = membership.members(hosts, group)
    for member in members:
        if member["name"] in receipts:
            member["mpi"] = receipts[member["name"]]["folders"]["mpi"]
    if rolls_back:
        history.check_left_out(members, receipts)
    _check_launchers(members, receipts)
    plans = {host.name: host_plan.of(host, peers[host.name][0].name, members, receipts[host.name]) for host in hosts}
    return {"hosts": plans, "members": history.marked(members, receipts), "lost": membership.lost(hosts, group)}


def _continued(host: PlannedHost, peers: Sequence[PlannedHost]) -> Receipt:
    """Its receipt, with what this run says about the cluster."""
    if not host.receipt:
        cause = f"{host.settings['prefix']} has no receipt."
        raise Refusal("No stack is active here.", cause, "Run rankzero.stack.site first.", host.name)
    settings = overridden(host.receipt["settings"], {name: by_name(peers[0].settings)[name] for name in REFRESHED})
    return {**host.receipt, "hosts": [each.name for each in peers], "settings": settings, "members": []}


def _check_job_user(host: PlannedHost) -> None:
    if host.receipt and host.receipt["user"] != host.settings["user"]:
        cause = f"The stack is set up for {host.receipt['user']}, and rankzero_user is {host.settings['user']}."
        raise Refusal("The job user would change.", cause, "Run rankzero.stack.site.", host.name)


def _check_launchers(members: Sequence[Member], receipts: Mapping[str, Receipt]) -> None:
    """A launcher starts its remote half under its own path."""
    for name, active in receipts.items():
        others = [each["name"] for each in members if each["mpi"] != active["folders"]["mpi"]]
        if others and not active["mixed"]:
            cause = f"Its launcher is in {active['folders']['mpi']}, which is not the active MPI on {others[0]}."
            raise Refusal("It could not start ranks on the others.", cause, "Run rankzero.stack.site on all.", name)
