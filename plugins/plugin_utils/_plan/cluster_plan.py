"""What is decided for the fleet as a whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._model.member import Member
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._scan.signatures import PROTOBUF
from .._cluster import job_user, membership
from .._purge import policy
from .._purge.policy import PurgePlan
from .._stack.stack import Stack
from . import fleet


@dataclass(frozen=True)
class ClusterPlan:
    members: Sequence[Member]
    purges: Mapping[str, PurgePlan]
    prefix_peers: Mapping[str, Sequence[PlannedHost]]
    new_accounts: Mapping[str, dict[str, Any]]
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
        if member["name"] in stacks:
            member["mpi"] = stacks[member["name"]].folders["mpi"]
        if member["name"] in new_accounts:
            member["uid"] = new_accounts[member["name"]]["uid"]
    mixed = len({member["mpi"] for member in members}) > 1
    scans = {host.name: host.facts["scan"] for host in hosts}
    purges = policy.decide_fleet(scans, {host.name: _policy(host, stacks[host.name], purging) for host in hosts})
    return ClusterPlan(members, purges, fleet.prefix_peers(hosts, absent), new_accounts, mixed)


def _policy(host: PlannedHost, stack: Stack, purging: bool) -> policy.Policy:
    settings, platform = host.settings, host.facts["platform"]
    return policy.Policy(
        mode=settings["conflicts"] if purging else "shadow",
        keep=[*settings["purge_keep"], *filter(None, [host.user_env.get("path")])],
        remove=settings["purge_paths"],
        allow_dependents=settings["purge_dependents"],
        user=settings["user"],
        chosen_packages=stack.package_names(stack.mpi.system_needs),
        protobuf=PROTOBUF in stack.versions,
        chosen_folder=platform["adopted"].get("real_prefix", ""),
        chosen_library=platform["adopted"].get("library", ""),
    )
