"""Runs the proofs from this host as the job user, in the environment that `ssh host command` gives."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from .. import commands, shells
from ..errors import Refusal
from ..logs.diagnosis import diagnose_text
from ..stack import receipt
from . import judge


@dataclass(frozen=True)
class Proof:
    title: str
    needs: str  # a key of the receipt's versions
    command: tuple[str, ...]


_RANKS = ("python", "{proof}/ranks.py")
_PROOFS = (
    Proof("C allreduce", "mpich", ("{proof}/allreduce",)),
    Proof("mpi4py allreduce", "pytorch", (*_RANKS, "mpi4py")),
    Proof("Horovod training", "horovod", (*_RANKS, "horovod")),
    Proof("DDP training over MPI", "torch_mpi", (*_RANKS, "ddp")),
    Proof("torchvision nms", "torchvision", (*_RANKS, "nms")),
)
_TIMED_OUT = (124, 137, -9)


def prove(prefix: str, hosts: Sequence[Mapping[str, Any]], timeout: int) -> list[str]:
    """`hosts` has the `member`, `slots` and `mpi_library` of each host that takes part."""
    active = receipt.require(prefix)
    user, names = active["user"], [host["member"] for host in hosts]
    environment = shells.ssh_command_environment(user)
    with ThreadPoolExecutor(8) as pool:  # sshd throttles more; Hydra waits for ever on a host that it cannot enter
        list(pool.map(lambda name: _check_ssh(active, name, environment), set(names) - {active["member"]}))
    libraries = {host["member"]: host["mpi_library"] for host in hosts}
    # PyTorch in every slot of a large host would take tens of gigabytes, and prove no more.
    every_slot = {host["member"]: host["slots"] for host in hosts}
    few = dict.fromkeys(names, 1 if names[1:] else 2)
    proven = []
    for proof in _PROOFS:
        if proof.needs in active["versions"]:
            slots = few if proof.command[0] == "python" else every_slot
            command = [part.format(proof=f"{prefix}/current/proof") for part in proof.command]
            done = _launch(command, slots, user, environment, timeout)
            proven.append(_verdict(proof.title, done, slots, libraries, timeout))
    return proven


def _check_ssh(active: Mapping[str, Any], name: str, environment: Mapping[str, str]) -> None:
    if name not in [member["name"] for member in active["members"]]:
        cause = f"It joined the inventory after rankzero.stack.site last ran on {active['member']}."
        raise Refusal(f"{active['member']} does not know this host.", cause, "Run rankzero.stack.site on all.", name)
    command = ["ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", name, "true"]
    done = commands.run(["timeout", "60", *command], user=active["user"], env=environment)
    if done.returncode:
        raise Refusal(
            f"{active['user']} cannot reach this host from {active['member']} without a prompt.",
            done.stderr.strip()[-500:] or "ssh did not answer.",
            "Let the hosts reach each other on every TCP port, check rankzero_interface, and run rankzero.stack.site.",
            name,
        )


def _launch(
    command: Sequence[str], slots: Mapping[str, int], user: str, environment: Mapping[str, str], timeout: int
) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", prefix="rankzero-hosts-", dir="/tmp") as hostfile:
        hostfile.writelines(f"{name}:{count}\n" for name, count in slots.items())
        hostfile.flush()
        os.chmod(hostfile.name, 0o644)
        launcher = ["timeout", "-k", "5", str(timeout), "mpiexec", "-f", hostfile.name, "-n", str(sum(slots.values()))]
        # Each rank has its own limit too, so that none outlives a launcher that lost touch with it.
        each_rank = ["timeout", "--foreground", "-s", "KILL", str(timeout + 10)]
        return commands.run([*launcher, *each_rank, *command], user=user, env=environment)


def _verdict(
    title: str,
    done: subprocess.CompletedProcess[str],
    slots: Mapping[str, int],
    libraries: Mapping[str, str],
    limit: int,
) -> str:
    ranks = judge.parse(done.stdout)
    if len(ranks) == sum(slots.values()) or done.returncode == 0:
        line = judge.judge(title, ranks, slots, libraries)
        if done.returncode == 0:
            return line
        if done.returncode in _TIMED_OUT:
            raise Refusal(
                f"{title} gave the right results, but its shutdown hung.",
                f"Every rank reported, and MPI_Finalize had not returned after {limit} s.",
                "Debian 12's MPICH does this now and then across hosts. Use rankzero_mpich_source: wheel.",
            )
    output = f"{done.stdout}{done.stderr}".strip()
    if done.returncode in _TIMED_OUT:
        raise Refusal(
            f"{title} did not end within {limit} s.",
            f"{len(ranks)} of {sum(slots.values())} ranks reported. The last output: {output[-600:] or 'none'}",
            "Let the hosts reach each other on every TCP port, check rankzero_interface, or raise "
            "rankzero_proof_timeout.",
        )
    found = diagnose_text(f"{output}\nmpiexec ended with status {done.returncode}")
    raise Refusal(f"{title} ended with status {done.returncode}.", found.evidence or output[-1500:], found.remedy)
