"""Slurm's task prolog: it runs before each task of srun, and prints the changes to that task's environment."""

from __future__ import annotations

import re
from collections.abc import Mapping

from . import network, threads, variables
from .variables import Place

_STEPS_APART = 101  # a prime, so that neighbouring jobs and their steps do not meet in a small range


def main() -> None:
    before = variables.at_start()
    after = variables.without_outer_rank(before)
    local_size = len(before["SLURM_GTIDS"].split(","))
    rank, size, local_rank = (int(before[f"SLURM_{name}"]) for name in ("PROCID", "STEP_NUM_TASKS", "LOCALID"))
    if size > 1:
        after = variables.for_rank(after, Place(rank, size, local_rank, local_size), _defaults(before, local_size))
    for name in before.keys() - after.keys():
        print(f"unset {name}")
    for name, value in after.items() - before.items():
        print(f"export {name}={value}")


def _defaults(environment: Mapping[str, str], local_size: int) -> dict[str, str]:
    """The tasks cannot talk yet, so all follows from what Slurm tells each of them."""
    ports = network.port_numbers(network.allowed_ports(environment))
    number = int(environment["SLURM_JOB_ID"]) * _STEPS_APART + int(environment["SLURM_STEP_ID"])
    # The list is written as gpu[01-04,07],cpu3.
    first_node = re.sub(r"\[(\d+)[^\]]*\]", r"\1", environment["SLURM_STEP_NODELIST"]).partition(",")[0]
    return {
        "MASTER_ADDR": first_node,
        "MASTER_PORT": str(ports[number % len(ports)]),
        "OMP_NUM_THREADS": str(threads.for_each_of(local_size, int(environment["SLURM_CPUS_ON_NODE"]))),
    }
