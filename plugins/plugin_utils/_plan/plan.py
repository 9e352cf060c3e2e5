"""Decides what every host will do. Whatever can be refused is refused here, before any host changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Optional

from .._pip.wheels import Lock, Request, Wheels
from .._settings import lockfile
from .._settings.lockfile import LockFile
from .._sources import pytorch_source
from .._sources.pytorch_source import PytorchTree
from .._stack import cuda_choice
from .._stack.cuda_choice import Cuda
from .._stack.planned_host import PlannedHost
from .._stack.stack import Stack
from .._store import remote_store
from .._store.store import Store
from . import builders, cluster_plan, fleet, history, locking, plan_text
from .cluster_plan import ClusterPlan
from .host_planner import HostPlanner

_STORE_MEGABYTES = 100
_WHEELS_MEGABYTES = {False: 500, True: 4000}  # without and with CUDA
LockOf = Callable[[Request], Optional[Lock]]


def make(
    hosts: Sequence[PlannedHost], group: Sequence[str], purging: bool, check_mode: bool, say: Callable[[str], None]
) -> dict[str, Any]:
    fleet.check_alike(hosts)
    settings, absent = hosts[0].settings, fleet.absent(hosts, group)
    store, remote = Store(settings["store"]), remote_store.at(settings["store_url"])
    wheels, lock_file = Wheels(store, say), lockfile.followed(settings)
    locks = [host.receipt["lock"] for host in hosts if host.receipt.get("lock")]
    report_only = any(host.settings["conflicts"] == "report" for host in hosts)
    may_fetch = not (check_mode or report_only)
    with hosts[0].named_in_refusals():
        tree = pytorch_source.find(hosts[0], store, lock_file, may_fetch, say)
    if tree and tree.host:
        fleet.check_alone(hosts, group)
    cuda = None if report_only else _cuda(hosts, bool(absent), lock_file, tree)
    # Until conda has made the environment, the plan only refuses. It is made again then, with what that holds.
    if conda_envs := {} if report_only else fleet.conda_envs(hosts):
        may_fetch, lock_file = False, None
    if settings["write_lock"]:
        locking.check_writable(settings["lock"])
        hosts = locking.with_stored_only(hosts, store)
    hosts = [_without_unchecked(host, store) for host in hosts]

    # The first draft downloads nothing, so that a refusal comes at once.
    stacks = _stacks(hosts, cuda, tree, lock_file, lambda request: wheels.known(request, locks))
    cluster = cluster_plan.make(hosts, group, absent, stacks, purging)
    plans = _plans(hosts, stacks, cluster, store, report_only)
    unlocked = any(stack.request and not stack.lock for stack in stacks.values())
    if not report_only:
        _check_stores(plans, store, remote, _STORE_MEGABYTES + _WHEELS_MEGABYTES[cuda is not None] * unlocked)
    if may_fetch and unlocked:
        stacks = _stacks(hosts, cuda, tree, None, lambda each: wheels.known(each, locks) or wheels.resolve(each))
        plans = _plans(hosts, stacks, cluster, store, report_only)
    if may_fetch:
        _fetch_wheels(plans, wheels, remote if lock_file else None)
    return {**_to_dict(plans, cluster, absent, report_only), "conda_envs": conda_envs, "builds_pytorch": bool(tree)}


def _without_unchecked(host: PlannedHost, store: Store) -> PlannedHost:
    """A package whose seal has only sizes is unpacked again where the store has it, which compares it by content."""
    stored = [tree for tree in host.facts["without_digests"] if store.artifact(tree.rpartition("/")[2])]
    installed = [tree for tree in host.facts["installed"] if tree not in stored]
    return replace(host, facts={**host.facts, "installed": installed})


def _cuda(
    hosts: Sequence[PlannedHost], partial: bool, lock_file: LockFile | None, tree: PytorchTree | None
) -> Cuda | None:
    if lock_file:
        return cuda_choice.follow(hosts, lock_file.cuda)
    return cuda_choice.choose(hosts, partial, tree.source.version if tree else "")


def _stacks(
    hosts: Sequence[PlannedHost],
    cuda: Cuda | None,
    tree: PytorchTree | None,
    lock_file: LockFile | None,
    lock_of: LockOf,
) -> dict[str, Stack]:
    """Hosts of one kind get the same object."""
    made: dict[str, Stack] = {}
    fabric = min(host.fabric for host in hosts)
    for host in hosts:
        if host.kind not in made:
            with host.named_in_refusals():
                locked = lock_file.section(host.facts) if lock_file else {}
                cmake = host.facts["cmake"]  # of the host that usually builds; the others need not have one
                machine = (fabric, cmake, host.facts["instructions"])
                made[host.kind] = Stack(host.settings, host.facts["platform"], lock_of, cuda, *machine, locked, tree)
    return {host.name: made[host.kind] for host in hosts}


def _plans(
    hosts: Sequence[PlannedHost], stacks: Mapping[str, Stack], cluster: ClusterPlan, store: Store, report_only: bool
) -> list[HostPlanner]:
    plans = []
    for host in hosts:
        with host.named_in_refusals():
            plans.append(HostPlanner(host, stacks[host.name], cluster))
    if not report_only:
        builders.assign([plan.work for plan in plans], store)
        for plan in plans:
            plan.check()
    return plans


def _check_stores(
    plans: Sequence[HostPlanner], store: Store, remote: remote_store.RemoteStore | None, megabytes: int
) -> None:
    writes_lock = plans[0].host.settings["write_lock"]
    if writes_lock or any(plan.work.to_build or plan.work.needs_environment for plan in plans):
        store.check(megabytes)
    if remote and (writes_lock or any(plan.work.to_install or plan.work.needs_environment for plan in plans)):
        remote.check()
    locking.check_available(plans, store, remote)


def _fetch_wheels(plans: Sequence[HostPlanner], wheels: Wheels, remote: remote_store.RemoteStore | None) -> None:
    needy = {plan.stack: plan for plan in plans if plan.work.needs_environment or plan.host.settings["write_lock"]}
    for stack, plan in needy.items():
        if stack.request and stack.lock:
            with plan.host.named_in_refusals():
                wheels.fetch(stack.request, stack.lock, remote)


def _to_dict(
    plans: Sequence[HostPlanner], cluster: ClusterPlan, absent: Sequence[str], report_only: bool
) -> dict[str, Any]:
    shares, writes_lock = {plan.host.name: plan.to_dict() for plan in plans}, plans[0].host.settings["write_lock"]
    return {
        "hosts": shares,
        "members": history.marked(cluster.members, {name: own["receipt"] for name, own in shares.items()}),
        "writers": {plan.host.name: plan.writer for plan in plans},
        "has_work": not report_only and (writes_lock or any(map(_has_work, shares.values()))),
        "lock": locking.draft(plans) if writes_lock else {},
        "report_only": report_only,
        "text": plan_text.describe(plans, absent, report_only),
        "cautions": plan_text.cautions(plans, cluster.members),
    }


def _has_work(own: Mapping[str, Any]) -> bool:
    to_install = any(own[stage]["install"] for stage in ("libraries", "frameworks", "programs"))
    return bool(to_install or own["environment"] or own["generation"]) or not own["is_prepared"]
