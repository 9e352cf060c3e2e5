"""Decides what every host will do. Whatever can be refused is refused here, before any host changes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..module_utils import digests
from ..module_utils.errors import Refusal
from ..module_utils.host.hardware import EFA
from ..module_utils.stack.package import Package
from . import cuda_choice, fleet, job_user, membership, mpi_choice, plan_text
from .fleet import Host
from .host_plan import Cluster, HostPlan, conflicts
from .stack import UNRESOLVED, Stack
from .store import Store
from .wheels import Lock, Request, Wheels
from .work import Work

_STORE_MEGABYTES = 100
_WHEELS_MEGABYTES = {False: 500, True: 4000}  # without and with CUDA
LockOf = Callable[[Request], "Lock | None"]


def make(
    hosts: Sequence[Host], group: Sequence[str], purging: bool, check_mode: bool, say: Callable[[str], None]
) -> dict[str, Any]:
    fleet.check_alike(hosts)
    absent = [name for name in group if name not in {host.name for host in hosts}]
    if absent and any(host.settings["rotate_keys"] for host in hosts):
        cause = "It would not learn the new keys, and its own would stay."
        raise Refusal("Keys cannot be rotated without it.", cause, "Run without --limit.", absent[0])
    store = Store(hosts[0].settings["store"])
    wheels = Wheels(store, say)
    locks = [host.receipt["lock"] for host in hosts if host.receipt.get("lock")]
    report_only = any(host.settings["conflicts"] == "report" for host in hosts)
    cuda = None if report_only else cuda_choice.choose(hosts, bool(absent))

    # The first draft downloads nothing, so that a refusal comes at once.
    stacks = _stacks(hosts, cuda, lambda request: wheels.known(request, locks))
    cluster = _cluster(hosts, group, absent, stacks, purging)
    plans = _plans(hosts, stacks, cluster, store, report_only)
    unlocked = any(stack.request and not stack.lock for stack in stacks.values())
    if not report_only and any(plan.work.to_build or plan.work.needs_environment for plan in plans):
        store.check(_STORE_MEGABYTES + _WHEELS_MEGABYTES[cuda is not None] * unlocked)
    if not (check_mode or report_only):
        if unlocked:
            stacks = _stacks(hosts, cuda, lambda request: wheels.known(request, locks) or wheels.resolve(request))
            plans = _plans(hosts, stacks, cluster, store, report_only)
        for stack, plan in {plan.stack: plan for plan in plans if plan.work.needs_environment}.items():
            if stack.request and stack.lock:
                with _on(plan.host):
                    wheels.fetch(stack.request, stack.lock)
    on_efa = mpi_choice.efa_warning(hosts[0].settings) if any(host.fabric == EFA for host in hosts) else ""
    newer = [text for stack in set(stacks.values()) for text in stack.warnings]
    return {
        "hosts": {plan.host.name: plan.to_dict() for plan in plans},
        "members": cluster.members,
        "check_mode": check_mode,
        "report_only": report_only,
        "text": plan_text.describe(plans, absent, report_only),
        "cautions": [text for text in dict.fromkeys((on_efa, job_user.uid_warning(cluster.members), *newer)) if text],
    }


def _stacks(hosts: Sequence[Host], cuda: cuda_choice.Cuda | None, lock_of: LockOf) -> dict[str, Stack]:
    """Hosts of one platform get the same object."""
    made: dict[str, Stack] = {}
    platforms = {host.name: digests.key(host.facts["platform"]) for host in hosts}
    fabric = min(host.fabric for host in hosts)
    for host in hosts:
        if platforms[host.name] not in made:
            with _on(host):
                cmake = host.facts["cmake"]  # of the host that usually builds; the others need not have one
                made[platforms[host.name]] = Stack(host.settings, host.facts["platform"], lock_of, cuda, fabric, cmake)
    return {name: made[platform] for name, platform in platforms.items()}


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
        for package in plan.work.to_install:
            identity = (package.label, plan.stack if package.key == UNRESOLVED else None)
            wanted.setdefault(identity, (package, []))[1].append(plan.work)
    for package, needy in wanted.values():
        if store.artifact(label := package.label) is None:
            if not (able := [work for work in needy if work.can_build(package)]):
                cause = f"It is compiled for GPUs, and no such host has nvcc {package.options['cuda'] or 'that fits'}."
                remedy = "Install that CUDA toolkit on one of them, and name its folder in rankzero_cuda_home."
                raise Refusal(f"No host of this platform can build {package.name}.", cause, remedy, needy[0].host.name)
            under_way = [work for work in able if label in work.host.facts["building"]]
            (under_way or able)[0].to_build.append(package)


@contextlib.contextmanager
def _on(host: Host) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.on(refusal.host or host.name) from None
