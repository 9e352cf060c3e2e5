"""The plan and the closing summary, for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.listing import some
from ..module_utils.proof import pairs, transport
from . import compatibility, job_user
from .host_plan import HostPlan


def describe(plans: Sequence[HostPlan], absent: Sequence[str], report_only: bool) -> list[str]:
    """Hosts with the same steps share one section."""
    sections = defaultdict(list)
    for plan in plans:
        decisions = [str(decision) for decision in plan.purge.decisions] or ["no conflicts"]
        decisions += [
            f"not searched: {place}: {why}" for place, why in plan.host.facts["scan"]["skipped_places"].items()
        ]
        sections[tuple(decisions if report_only else (*_steps(plan), *decisions))].append(plan.host.name)
    lines = [] if report_only else [f"Stack: {_versions(plans[0].stack.versions)}"]
    if cuda := plans[0].stack.cuda:
        lines.append(f"For GPUs of architecture {some(cuda.architectures)}, with nvcc {cuda.toolkit or 'not needed'}")
    for steps, names in sections.items():
        lines += [f"{some(names)}:", *(f"  {step}" for step in steps)]
    if absent:
        lines.append(f"This run is partial: it leaves out {some(absent)}.")
    if report_only:
        lines.append("rankzero_conflicts is report: the run ends here, with nothing changed.")
    return lines


def summary(receipt: Mapping[str, Any], outcome: Mapping[str, Any], absent: Sequence[str]) -> list[str]:
    """`outcome` is the result of the proof module."""
    lines = [f"Stack: {_versions(receipt['versions'])}"]
    for proof in outcome["proofs"]:
        way = f"{proof['library']} over {proof['transport']} at {transport.speed(proof['bytes_per_second'])}"
        lines += [f"  {proof['title']}: {', '.join(proof['facts'])}", f"    {proof['devices']}; {way}"]
    lines += pairs.describe(outcome["pairs"]) if outcome["pairs"] else []
    gaps = [f"Busy, and not proven: {some(outcome['busy'])}."] if outcome["busy"] else []
    gaps += [f"Not part of this run: {some(absent)}."] if absent else []
    on_cpus = " The GPUs were not used: this stack has nothing for them." * outcome["unused_gpus"]
    return [*lines, " ".join([f"Result: {result(outcome, absent)}.", *gaps]) + on_cpus, _how_to_start(receipt)]


def result(outcome: Mapping[str, Any], absent: Sequence[str]) -> str:
    if not outcome["proofs"]:
        return "not proven"
    if absent or outcome["busy"]:
        return "partial"
    return "proven on CPUs only" if outcome["unused_gpus"] else "proven"


def _how_to_start(receipt: Mapping[str, Any]) -> str:
    settings, prefix = receipt["settings"], receipt["settings"]["prefix"]
    program = "python train.py" if "python" in receipt["folders"] else "./program"
    first = f". {prefix}/env.sh && " if settings["activation"] == "module" else ""
    if settings["launcher"] == "slurm":
        return f"Start a job in an allocation: {first}srun --mpi={receipt['mpi']['pmi']} {program}"
    option = "-f" if receipt["mpi"]["family"] == "mpich" else "--hostfile"
    return f"Start a job as {receipt['user']} on any host: {first}mpiexec {option} {prefix}/hostfile {program}"


def _steps(plan: HostPlan) -> list[str]:
    work, account = plan.work, plan.new_account
    steps = [f"create the user {account['name']} with the uid {account['uid']}"] if account else []
    steps += [f"install {' '.join(work.missing_packages)} from the distribution"] if work.missing_packages else []
    steps += [f"{'build' if each in work.to_build else 'unpack'} {each.label}" for each in work.to_install]
    if work.needs_environment and plan.stack.environment:
        steps.append(f"make the environment {plan.stack.environment.label}")
    if plan.writer != plan.host.name:
        steps.append(f"share {plan.stack.prefix}, which {plan.writer} writes")
    obstacle = job_user.memlock(plan.host)[1]
    return (steps or ["nothing to build or install"]) + [f"leave the limit on locked memory: {obstacle}"] * bool(
        obstacle
    )


def _versions(versions: Mapping[str, str]) -> str:
    return ", ".join(compatibility.named(name, version) for name, version in sorted(versions.items()))
