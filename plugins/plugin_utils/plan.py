"""Decides what every host will do. Whatever can be refused is refused here, before any host changes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..module_utils import digests
from ..module_utils.errors import Refusal
from . import fleet, plan_text
from .fleet import Host
from .host_plan import HostPlan, conflicts
from .stack import Stack
from .store import Store
from .wheels import Lock, Request, Wheels

_STORE_MEGABYTES = 100
_WHEELS_MEGABYTES = 500


def make(
    hosts: Sequence[Host], group: Sequence[str], purging: bool, check_mode: bool, say: Callable[[str], None]
) -> dict[str, Any]:
    fleet.check_alike(hosts)
    members = fleet.members(hosts, group)
    store = Store(hosts[0].settings["store"])
    wheels = Wheels(store, say)
    locks = [host.receipt["lock"] for host in hosts if host.receipt.get("lock")]
    purges = conflicts(hosts, purging)
    report_only = any(host.settings["conflicts"] == "report" for host in hosts)

    def draft(lock_of: Callable[[Request], Lock | None]) -> list[HostPlan]:
        stacks: dict[str, Stack] = {}
        plans = []
        for host in hosts:
            platform = digests.key(host.facts["platform"])
            if platform not in stacks:
                with _on(host):
                    stacks[platform] = Stack(host.settings, host.facts["platform"], lock_of)
            plans.append(HostPlan(host, stacks[platform], purges[host.name]))
        _choose_builders(plans, store)
        for plan in () if report_only else plans:
            plan.check_room()
        return plans

    # The first draft downloads nothing, so that a refusal comes at once.
    plans = draft(lambda request: wheels.known(request, locks))
    if not report_only and any(plan.to_build or plan.needs_environment for plan in plans):
        unlocked = any(plan.stack.request and not plan.stack.lock for plan in plans)
        store.check(_STORE_MEGABYTES + _WHEELS_MEGABYTES * unlocked)
    if not (check_mode or report_only):
        plans = draft(lambda request: wheels.known(request, locks) or wheels.resolve(request))
        for stack, plan in {plan.stack: plan for plan in plans if plan.needs_environment}.items():
            if stack.request and stack.lock:
                with _on(plan.host):
                    wheels.fetch(stack.request, stack.lock)
    absent = [name for name in group if name not in purges]
    return {
        "hosts": {plan.host.name: plan.to_dict() for plan in plans},
        "members": members,
        "report_only": report_only,
        "text": plan_text.describe(plans, absent, report_only),
    }


def _choose_builders(plans: Sequence[HostPlan], store: Store) -> None:
    """One host builds each missing artifact: one where that job is already under way, else the first that needs it."""
    wanted = {package.label: package for plan in plans for package in plan.to_install}
    for label, package in wanted.items():
        if store.artifact(label) is None:
            candidates = [plan for plan in plans if package in plan.to_install]
            under_way = [plan for plan in candidates if label in plan.host.facts["building"]]
            (under_way or candidates)[0].to_build.append(package)


@contextlib.contextmanager
def _on(host: Host) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.on(refusal.host or host.name) from None
