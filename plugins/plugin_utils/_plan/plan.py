"""Decides what every host will do. Whatever can be refused is refused here, before any host changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from ...module_utils._base import releases
from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import some
from ...module_utils._model.host_plan import HostPlan
from ...module_utils._model.member import Member
from ...module_utils._model.planned_host import PlannedHost
from .._components import registry
from .._components.target import Target
from .._pip import snapshots
from .._pip.resolution import NeedsComponents
from .._pip.wheels import Wheels
from .._settings import lockfile
from .._settings.lockfile import LockFile
from .._sources.pytorch_source import PytorchTree, SourceAccess
from .._stack import cuda_choice
from .._stack.stack import LockOf, Stack
from .._store import remote_store
from .._store.remote_store import RemoteStore
from .._store.store import Store
from .._versions.catalog import UNRESOLVED
from .._versions.catalog_cuda import Cuda
from . import builders, cluster_plan, fleet, history, locking, plan_text, wished
from .cluster_plan import ClusterPlan
from .host_planner import HostPlanner

_STORE_MEGABYTES = 100
_WHEELS_MEGABYTES_FOR_CPUS, _WHEELS_MEGABYTES_FOR_GPUS = 500, 4000


@dataclass(frozen=True)
class Run:
    group: Sequence[str]  # the cluster's members, with those that are not in this run
    purges: bool
    may_fetch: bool  # if not, the plan puts nothing into the store
    say: Callable[[str], None]
    may_ask_index: bool = False  # whether it still resolves the Python packages then


class FleetPlan(TypedDict):
    hosts: dict[str, HostPlan]
    members: list[Member]
    roles: list[str]  # that have something to build or unpack on any host
    has_work: bool
    builds_pytorch: bool
    conda_envs: dict[str, dict[str, str]]  # by the host that is to make it
    has_questions: bool  # whether builders have to ask sources for their requirements, and the plan is made again
    lock: dict[str, Any]  # the draft of the lock file, if that is to be written
    report_only: bool
    text: list[str]
    cautions: list[str]


def make(hosts: Sequence[PlannedHost], run: Run) -> FleetPlan:
    lock_file = lockfile.followed(hosts[0].settings)
    needed = set(registry.DISTRIBUTIONS).intersection(lock_file.platforms[0]["versions"]) if lock_file else set()
    while True:
        try:
            return _make([wished.applied(host, needed) for host in hosts], run, lock_file)
        except NeedsComponents as needs:  # once for each component at most, since the stack then has it
            if needed.issuperset(needs.distributions):
                cause = "The stack has its component, which does not bring that package with these variables."
                remedy = "Take out the requirement that needs it."
                raise Refusal(f"A requirement needs {some(needs.distributions)}.", cause, remedy) from None
            needed.update(needs.distributions)


def _make(hosts: Sequence[PlannedHost], run: Run, lock_file: LockFile | None) -> FleetPlan:
    fleet.check_alike(hosts)
    settings, absent = hosts[0].settings, fleet.absent(hosts, run.group)
    store, remote = Store(settings["store"]), remote_store.at(settings["store_url"])
    receipts = [host.receipt for host in hosts]
    wheels = Wheels(store, run.say, receipts, registry.DISTRIBUTIONS, snapshots.written_by_runs(settings))
    report_only = any(host.settings["conflicts"] == "report" for host in hosts)
    may_fetch = run.may_fetch and not report_only
    locked = lock_file.platforms[0] if lock_file else None
    tree = _pytorch_tree(hosts[0], SourceAccess(store, locked, may_fetch, run.say))
    if tree and tree.host:
        fleet.check_alone(hosts, run.group)
    cuda = None if report_only else _cuda(hosts, bool(absent), lock_file, tree)
    # Until conda has made the environment, the plan only refuses. It is made again then, with what that holds.
    conda_envs = {} if report_only else fleet.conda_envs(hosts)
    if conda_envs:
        may_fetch, lock_file = False, None
    if settings["write_lock"]:
        locking.check_writable(settings["lock"])
        hosts = locking.with_stored_only(hosts, store)
    hosts = [_without_unchecked(host, store) for host in hosts]
    targets = _targets(hosts, cuda, tree)

    # The first draft downloads nothing, so that a refusal comes at once.
    stacks = _stacks(hosts, targets, lock_file, wheels.known)
    cluster = cluster_plan.make(hosts, run.group, absent, stacks, run.purges)
    planners = _planners(hosts, stacks, cluster, store, report_only)
    unlocked = any(stack.request and not stack.lock for stack in stacks.values())
    if not report_only:
        _check_stores(planners, store, remote, _megabytes_to_store(unlocked, cuda))
    is_foreseeable = not (report_only or conda_envs or (tree and tree.source.sha256 == UNRESOLVED))
    if unlocked and (may_fetch or (run.may_ask_index and is_foreseeable)):
        stacks = _stacks(hosts, targets, None, lambda request: wheels.resolve(request, only_looks=not may_fetch))
        planners = _planners(hosts, stacks, cluster, store, report_only)
    if may_fetch:
        _fetch_wheels(planners, wheels, remote if lock_file else None)

    plans = {planner.host.name: planner.plan() for planner in planners}
    roles = sorted({role for planner in planners for role in planner.work.roles})
    has_work = settings["write_lock"] or bool(roles) or not all(map(_is_ready, plans.values()))
    if not has_work:
        for host in hosts:
            plans[host.name]["entries_in_place"] = host.facts["entries_in_place"]
    return {
        "hosts": plans,
        "members": history.marked(cluster.members, {name: plan["receipt"] for name, plan in plans.items()}),
        "roles": roles,
        "has_work": has_work and not report_only,
        "builds_pytorch": tree is not None,
        "conda_envs": conda_envs,
        "has_questions": any(stack.questions for stack in stacks.values()),
        "lock": locking.draft(planners) if settings["write_lock"] else {},
        "report_only": report_only,
        "text": plan_text.describe(planners, absent, report_only),
        "cautions": plan_text.cautions(planners, cluster.members),
    }


def _is_ready(plan: HostPlan) -> bool:
    return plan["is_prepared"] and not plan["work"]["generation"]


def _pytorch_tree(host: PlannedHost, access: SourceAccess) -> PytorchTree | None:
    with host.named_in_refusals():
        trees = (component.pytorch_tree(host, access) for component in registry.chosen(host.settings))
        return next(filter(None, trees), None)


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
    return cuda_choice.choose(hosts, partial, tree)


def _targets(hosts: Sequence[PlannedHost], cuda: Cuda | None, tree: PytorchTree | None) -> dict[str, Target]:
    """One for each kind of host, after the first host of that kind."""
    fabric, found = min(host.fabric for host in hosts), {}
    by_kind: dict[str, list[PlannedHost]] = {}
    for host in reversed(hosts):
        by_kind.setdefault(host.kind, []).insert(0, host)
    for kind, alike in by_kind.items():
        settings, facts = alike[0].settings, alike[0].facts
        # Packages are chosen for the oldest patch release.
        python = min((host.facts["own_python_release"] for host in alike), key=releases.numbers)
        found[kind] = Target(
            settings, facts["platform"], cuda, fabric, facts["cmake"], facts["instructions"], tree, python
        )
    return found


def _stacks(
    hosts: Sequence[PlannedHost], targets: Mapping[str, Target], lock_file: LockFile | None, lock_of: LockOf
) -> dict[str, Stack]:
    """Hosts of one kind get the same object."""
    made: dict[str, Stack] = {}
    for host in hosts:
        if host.kind not in made:
            with host.named_in_refusals():
                locked = lock_file.section(host.facts) if lock_file else None
                made[host.kind] = Stack(targets[host.kind], lock_of, locked)
    return {host.name: made[host.kind] for host in hosts}


def _planners(
    hosts: Sequence[PlannedHost], stacks: Mapping[str, Stack], cluster: ClusterPlan, store: Store, report_only: bool
) -> list[HostPlanner]:
    planners = []
    for host in hosts:
        with host.named_in_refusals():
            planners.append(HostPlanner(host, stacks[host.name], cluster))
    if not report_only:
        builders.assign([planner.work for planner in planners], store)
        for planner in planners:
            planner.check()
    return planners


def _megabytes_to_store(needs_wheels: bool, cuda: Cuda | None) -> int:
    if not needs_wheels:
        return _STORE_MEGABYTES
    return _STORE_MEGABYTES + (_WHEELS_MEGABYTES_FOR_GPUS if cuda else _WHEELS_MEGABYTES_FOR_CPUS)


def _check_stores(planners: Sequence[HostPlanner], store: Store, remote: RemoteStore | None, megabytes: int) -> None:
    writes_lock, works = planners[0].host.settings["write_lock"], [planner.work for planner in planners]
    if writes_lock or any(work.to_build or work.needs_environment for work in works):
        store.check(megabytes)
    if remote and (writes_lock or any(work.to_install or work.needs_environment for work in works)):
        remote.check()
    locking.check_available(planners, store, remote)


def _fetch_wheels(planners: Sequence[HostPlanner], wheels: Wheels, remote: RemoteStore | None) -> None:
    needy = {
        each.stack: each.host for each in planners if each.work.needs_environment or each.host.settings["write_lock"]
    }
    for stack, host in needy.items():
        if stack.request and stack.lock:
            with host.named_in_refusals():
                wheels.fetch(stack.request, stack.lock["wheels"], remote)
    for planner in planners:
        for package in planner.work.to_build:
            stack = planner.stack
            with planner.host.named_in_refusals():
                if stack.request:
                    wheels.fetch(stack.request, stack.build_wheels(package))
                if stack.request and (source := stack.requirements.get(package.label)):
                    wheels.fetch_source(stack.request, source)
