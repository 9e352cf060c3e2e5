"""What is decided for the fleet as a whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._system import platforms
from .._cluster import job_user, membership
from .._cluster.membership import Member
from .._purge import policy
from .._purge.policy import PurgePlan
from .._stack.planned_host import PlannedHost
from .._stack.stack import Stack
from . import fleet


@dataclass(frozen=True)
class ClusterPlan:
    members: Sequence[Member]
    purges: Mapping[str, PurgePlan]
    sharers: Mapping[str, Sequence[PlannedHost]]
    new_accounts: Mapping[str, Mapping[str, Any]]
    mixed: bool  # whether the members have different builds of the MPI


def make(
    hosts: Sequence[PlannedHost],
    group: Sequence[str],
    absent: Sequence[str],
    stacks: Mapping[str, Stack],
    purging: bool,
) -> ClusterPlan:
    members = membership.members(hosts, group)
    new_accounts = job_user.new_accounts(hosts, members)
    for member in members:
        member |= {"mpi": stacks[member["name"]].folders["mpi"]} if member["name"] in stacks else {}
        member |= {"uid": new_accounts[member["name"]]["uid"]} if member["name"] in new_accounts else {}
    mixed = len({member["mpi"] for member in members}) > 1
    scans = {host.name: host.facts["scan"] for host in hosts}
    purges = policy.decide_fleet(scans, {host.name: _policy(host, purging) for host in hosts})
    return ClusterPlan(members, purges, fleet.sharers(hosts, absent), new_accounts, mixed)


def _policy(host: PlannedHost, purging: bool) -> policy.Policy:
    settings, platform = host.settings, host.facts["platform"]
    chosen = ["mpich"] if (settings["mpi"], settings["mpich_source"]) == ("mpich", "distribution") else []
    return policy.Policy(
        mode=settings["conflicts"] if purging else "shadow",
        keep=[*settings["purge_keep"], *filter(None, [platform["own_python"].get("path")])],
        remove=settings["purge_paths"],
        allow_dependents=settings["purge_dependents"],
        user=settings["user"],
        chosen_packages=platforms.package_names(platforms.find(platform["release"], platform["arch"]), chosen),
        protobuf="protobuf" in settings["components"],
        chosen_folder=platform["adopted"].get("real_prefix", ""),
        chosen_library=platform["adopted"].get("library", ""),
    )
