"""Decides what every host will do. Whatever can be refused is refused here, before any host changes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Optional

from ...module_utils.errors import Refusal
from ...module_utils.host.hardware import EFA
from ...module_utils.stack.package import Package
from ..cluster import job_user, membership
from ..python.wheels import Lock, Request, Wheels
from ..stack import cuda_choice, mpi_choice, pytorch_source
from ..stack.pytorch_source import Tree
from ..stack.stack import Stack
from ..storage import depot, lockfile
from ..storage.lockfile import LockFile
from ..storage.store import Store
from ..versions.catalog import UNRESOLVED
from . import fleet, locking, plan_text
from .fleet import Host
from .host_plan import Cluster, HostPlan, conflicts
from .work import Work

_STORE_MEGABYTES = 100
_WHEELS_MEGABYTES = {False: 500, True: 4000}  # without and with CUDA
LockOf = Callable[[Request], Optional[Lock]]


def make(
    hosts: Sequence[Host], group: Sequence[str], purging: bool, check_mode: bool, say: Callable[[str], None]
) -> dict[str, Any]:
    fleet.check_alike(hosts)
    settings, absent = hosts[0].settings, fleet.absent(hosts, group)
    store, remote = Store(settings["store"]), depot.at(settings["store_url"])
    wheels, lock_file = Wheels(store, say), lockfile.followed(settings)
    locks = [host.receipt["lock"] for host in hosts if host.receipt.get("lock")]
    report_only = any(host.settings["conflicts"] == "report" for host in hosts)
    with _on(hosts[0]):
        tree = pytorch_source.find(hosts[0], store, lock_file, not (check_mode or report_only), say)
    if tree and tree.host:
        fleet.check_alone(hosts, group)
    cuda = None if report_only else _cuda(hosts, bool(absent), lock_file, tree)
    # Until conda has made the environment, the plan only refuses. It is made again then, with what that holds.
    conda_envs = {} if report_only else fleet.conda_envs(hosts)
    if conda_envs:
        check_mode, lock_file = True, None
    if settings["write_lock"]:
        locking.check_writable(settings["lock"])
        hosts = _with_stored_only(hosts, store)

    # The first draft downloads nothing, so that a refusal comes at once.
    stacks = _stacks(hosts, cuda, tree, lock_file, lambda request: wheels.known(request, locks))
    cluster = _cluster(hosts, group, absent, stacks, purging)
    plans = _plans(hosts, stacks, cluster, store, report_only)
    unlocked = any(stack.request and not stack.lock for stack in stacks.values())
    if not report_only:
        _check_stores(plans, store, remote, _STORE_MEGABYTES + _WHEELS_MEGABYTES[cuda is not None] * unlocked)
    if not (check_mode or report_only):
        if unlocked:
            stacks = _stacks(
                hosts, cuda, tree, None, lambda request: wheels.known(request, locks) or wheels.resolve(request)
            )
            plans = _plans(hosts, stacks, cluster, store, report_only)
        needy = {plan.stack: plan for plan in plans if plan.work.needs_environment or settings["write_lock"]}
        for stack, plan in needy.items():
            if stack.request and stack.lock:
                with _on(plan.host):
                    wheels.fetch(stack.request, stack.lock, remote if lock_file else None)
    on_efa = mpi_choice.efa_warning(settings) if any(host.fabric == EFA for host in hosts) else ""
    newer = [text for stack in set(stacks.values()) for text in stack.warnings]
    shares = {plan.host.name: plan.to_dict() for plan in plans}
    return {
        "hosts": shares,
        "conda_envs": conda_envs,
        "builds_pytorch": tree is not None,
        "members": cluster.members,
        "writers": {plan.host.name: plan.writer for plan in plans},
        "has_work": not report_only and (settings["write_lock"] or any(map(_has_work, shares.values()))),
        "lock": locking.draft(plans) if settings["write_lock"] else {},
        "report_only": report_only,
        "text": plan_text.describe(plans, absent, report_only),
        "cautions": [text for text in dict.fromkeys((on_efa, job_user.uid_warning(cluster.members), *newer)) if text],
    }


def _has_work(own: Mapping[str, Any]) -> bool:
    to_install = any(own[stage]["install"] for stage in ("libraries", "frameworks", "programs"))
    return bool(to_install or own["environment"] or own["generation"]) or not own["is_prepared"]


def _cuda(
    hosts: Sequence[Host], partial: bool, lock_file: LockFile | None, tree: Tree | None
) -> cuda_choice.Cuda | None:
    if lock_file is None:
        return cuda_choice.choose(hosts, partial, tree.source.version if tree else "")
    if lock_file.cuda is None:
        return None
    cuda_choice.check(hosts, cuda := cuda_choice.Cuda(**lock_file.cuda))
    return cuda


def _with_stored_only(hosts: Sequence[Host], store: Store) -> list[Host]:
    """A lock needs every artifact in the store, so one that only the hosts have is built again."""
    trees = {tree for host in hosts for tree in host.facts["installed"]}
    kept = {tree for tree in trees if "/pkgs/python-" in tree or store.artifact(tree.rpartition("/")[2])}
    return [replace(host, facts={**host.facts, "installed": kept & {*host.facts["installed"]}}) for host in hosts]


def _check_stores(plans: Sequence[HostPlan], store: Store, remote: depot.Depot | None, megabytes: int) -> None:
    writes_lock = plans[0].host.settings["write_lock"]
    if writes_lock or any(plan.work.to_build or plan.work.needs_environment for plan in plans):
        store.check(megabytes)
    if remote and (writes_lock or any(plan.work.to_install or plan.work.needs_environment for plan in plans)):
        remote.check()
    locking.check_available(plans, store, remote)


def _stacks(
    hosts: Sequence[Host], cuda: cuda_choice.Cuda | None, tree: Tree | None, lock_file: LockFile | None, lock_of: LockOf
) -> dict[str, Stack]:
    """Hosts of one kind get the same object."""
    made: dict[str, Stack] = {}
    fabric = min(host.fabric for host in hosts)
    for host in hosts:
        if host.kind not in made:
            with _on(host):
                locked = lock_file.section(host.facts) if lock_file else {}
                cmake = host.facts["cmake"]  # of the host that usually builds; the others need not have one
                machine = (fabric, cmake, host.facts["instructions"])
                made[host.kind] = Stack(host.settings, host.facts["platform"], lock_of, cuda, *machine, locked, tree)
    return {host.name: made[host.kind] for host in hosts}


def _cluster(
    hosts: Sequence[Host], group: Sequence[str], absent: Sequence[str], stacks: Mapping[str, Stack], purging: bool
) -> Cluster:
    members = membership.members(hosts, group)
    new_accounts = job_user.new_accounts(hosts, members)
    for member in members:
        member |= {"mpi": stacks[member["name"]].folders["mpi"]} if member["name"] in stacks else {}
        member |= {"uid": new_accounts[member["name"]]["uid"]} if member["name"] in new_accounts else {}
    mixed = len({member["mpi"] for member in members}) > 1
    return Cluster(members, conflicts(hosts, purging), fleet.sharers(hosts, absent), new_accounts, mixed)


def _plans(
    hosts: Sequence[Host], stacks: Mapping[str, Stack], cluster: Cluster, store: Store, report_only: bool
) -> list[HostPlan]:
    plans = []
    for host in hosts:
        with _on(host):
            plans.append(HostPlan(host, stacks[host.name], cluster))
    if not report_only:
        _choose_builders(plans, store)
        for plan in plans:
            plan.check()
    return plans


def _choose_builders(plans: Sequence[HostPlan], store: Store) -> None:
    """One host builds each missing artifact: one where that job is already under way, else the first that can."""
    # In check mode, the unresolved packages of two platforms have the same label.
    wanted: dict[object, tuple[Package, list[Work]]] = {}
    for plan in plans:
        for package in (each for each in plan.work.to_install if each.label not in plan.stack.pins):
            identity = (package.label, plan.stack if package.key == UNRESOLVED else None)
            wanted.setdefault(identity, (package, []))[1].append(plan.work)
    for package, needy in wanted.values():
        if store.artifact(label := package.label) is None:
            if not (able := [work for work in needy if work.can_build(package)]):
                cause = f"It is compiled for GPUs, and no such host has nvcc {package.options['cuda'] or 'that fits'}."
                remedy = "Install that CUDA toolkit on one of them, and name its folder in rankzero_cuda_home."
                if "cuda_aware" in package.options:
                    cause = "rankzero_pytorch_force_cuda_aware needs a GPU for its probe, and none has one."
                    remedy = "Run site on a host with a GPU, or unset that variable."
                raise Refusal(f"No host of this platform can build {package.name}.", cause, remedy, needy[0].host.name)
            under_way = [work for work in able if label in work.host.facts["building"]]
            (under_way or able)[0].to_build.append(package)


@contextlib.contextmanager
def _on(host: Host) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.on(refusal.host or host.name) from None
