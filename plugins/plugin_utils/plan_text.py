"""The plan and the closing summary, for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from .host_plan import HostPlan

_TITLES = {"mpich": "MPICH", "python": "Python", "pytorch": "PyTorch", "horovod": "Horovod", "cpython": "CPython"}
_NAMES_SHOWN = 8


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
    for steps, names in sections.items():
        lines += [f"{_names(names)}:", *(f"  {step}" for step in steps)]
    if any(plan.stack.platform["gpu"] for plan in plans):
        lines.append("These hosts have GPUs. This release builds Horovod for CPU tensors, and proves on the CPU only.")
    if absent:
        lines.append(f"This run is partial: it leaves out {_names(absent)}.")
    if report_only:
        lines.append("rankzero_conflicts is report: the run ends here, with nothing changed.")
    return lines


def summary(receipt: Mapping[str, Any], proofs: Sequence[str], absent: Sequence[str]) -> list[str]:
    prefix = receipt["settings"]["prefix"]
    program = "python train.py" if "python" in receipt["folders"] else "./program"
    verdict = f"Result: partial. Not part of this run: {_names(absent)}." if absent else "Result: proven."
    return [
        f"Stack: {_versions(receipt['versions'])}",
        *(f"  {line}" for line in proofs),
        verdict,
        f"Start a job as {receipt['user']} on any host: mpiexec -f {prefix}/hostfile {program}",
    ]


def _steps(plan: HostPlan) -> list[str]:
    steps = [f"install {' '.join(plan.missing_packages)} from the distribution"] if plan.missing_packages else []
    steps += [f"{'build' if each in plan.to_build else 'unpack'} {each.label}" for each in plan.to_install]
    if plan.needs_environment and plan.stack.environment:
        steps.append(f"make the environment {plan.stack.environment.label}")
    return steps or ["nothing to build or install"]


def _versions(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{_TITLES.get(name, name)} {version}".strip() for name, version in sorted(versions.items()))


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
