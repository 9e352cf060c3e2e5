"""The plan, for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...module_utils._base import titles
from ...module_utils._base.phrases import some
from ...module_utils._system.hardware import EFA
from .._cluster import job_user
from .._cluster.membership import Member
from .._stack import mpi_choice
from .host_planner import HostPlanner


def describe(plans: Sequence[HostPlanner], absent: Sequence[str], report_only: bool) -> list[str]:
    """Hosts with the same steps share one section."""
    sections = defaultdict(list)
    for plan in plans:
        decisions = [str(decision) for decision in plan.purge.decisions] or ["no conflicts"]
        decisions += [
            f"not searched: {place}: {why}" for place, why in plan.host.facts["scan"]["skipped_places"].items()
        ]
        sections[tuple(decisions if report_only else (*_steps(plan), *decisions))].append(plan.host.name)
    lines = [] if report_only else [f"Stack: {titles.listed(plans[0].stack.versions)}"]
    if any(each.name == "pytorch" for plan in plans for each in plan.work.to_build):
        lines.append("PyTorch is built from source, which takes hours on a small host.")
    if cuda := plans[0].stack.cuda:
        lines.append(f"For GPUs of architecture {some(cuda.architectures)}, with nvcc {cuda.toolkit or 'not needed'}")
    for steps, names in sections.items():
        lines += [f"{some(names)}:", *(f"  {step}" for step in steps)]
    if not (report_only or plans[0].host.settings["switch"]):
        lines.append("rankzero_switch is off: this is built and proven, and nothing is purged or activated.")
    if absent:
        lines.append(f"This run is partial: it leaves out {some(absent)}.")
    if report_only:
        lines.append("rankzero_conflicts is report: the run ends here, with nothing changed.")
    return lines


def cautions(plans: Sequence[HostPlanner], members: Sequence[Member]) -> list[str]:
    on_efa = mpi_choice.efa_warning(plans[0].host.settings) if any(plan.host.fabric == EFA for plan in plans) else ""
    newer = [text for stack in dict.fromkeys(plan.stack for plan in plans) for text in stack.warnings]
    return [text for text in dict.fromkeys((on_efa, job_user.uid_warning(members), *newer)) if text]


def recalled(made: Mapping[str, Any], silent: Collection[str], rolls_back: bool) -> list[str]:
    """`made` is from recall.py, and `silent` are the hosts that did not answer."""
    lines = [f"Members: {some((each['name'] for each in made['members']), 20)}"]
    if rolls_back:
        active = next(iter(made["hosts"].values()))["receipt"]
        lines = [f"Back on {active['generation']}: {titles.listed(active['versions'])}"]
        lines.append("Put the earlier variables or lock file back too, or the next run of site upgrades again.")
    reasons = {name: "it does not answer" if name in silent else "it left the inventory" for name in made["lost"]}
    return lines + [f"Lost: {name} ({reason})" for name, reason in reasons.items()]


def _steps(plan: HostPlanner) -> list[str]:
    work, account = plan.work, plan.new_account
    steps = [f"create the user {account['name']} with the uid {account['uid']}"] if account else []
    settings, earlier_user = plan.host.settings, plan.host.receipt.get("user")
    if earlier_user not in (None, settings["user"]):
        steps.append(
            f"make {settings['user']} the job user: {earlier_user} loses the stack's shell set-up, key and trust"
        )
    steps += [f"install {' '.join(work.missing_packages)} from the distribution"] if work.missing_packages else []
    if conda := plan.host.facts["conda_env"]:
        steps.append(f"make {conda['path']} with {conda['program']}, and plan again")
    steps += [f"{'build' if each in work.to_build else 'unpack'} {each.label}" for each in work.to_install]
    if work.needs_environment and plan.stack.environment:
        steps.append(f"make the environment {plan.stack.environment.label}")
    if plan.writer != plan.host.name:
        steps.append(f"share {plan.stack.prefix}, which {plan.writer} writes")
    steps = steps or ["nothing to build or install"]
    if plan.other_mpis and settings["activation"] != "module":
        others = some(f"{titles.title(copy.kind)} in {copy.prefix}" for copy in plan.other_mpis)
        steps.append(
            f"leave other users their MPI ({others}); for {settings['user']}, mpiexec and mpirun are the stack's, "
            "and refuse programs of another kind of MPI"
        )
    if work.unmet_wishes:
        remedy = "write the lock anew" if settings["manage_packages"] else "have it installed"
        steps.append(
            f"go without {' '.join(work.unmet_wishes)}, which DeepSpeed, Triton and torch.compile need; {remedy}"
        )
    if obstacle := job_user.memlock(plan.host)[1]:
        steps.append(f"leave the limit on locked memory: {obstacle}")
    return steps
