"""What has to hold on each host before ranks start there. A launcher would wait for ever on some of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._base.errors import Refusal
from .._base.phrases import one_line
from .._model.receipt import ReceiptToProve
from .._system import hardware, memlock
from . import agent, faults
from .clusters import Cluster

Surveys = Mapping[str, Mapping[str, Any]]
_OPEN_MPI = ("OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "PRTE_MCA_oob_tcp_if_include")
# Each variable that chooses an interface, and for which library.
_CHOOSERS = {
    **dict.fromkeys(("HYDRA_IFACE", "UCX_NET_DEVICES", "FI_TCP_IFACE", *_OPEN_MPI), "MPI"),
    "NCCL_SOCKET_IFNAME": "NCCL",
    "GLOO_SOCKET_IFNAME": "Gloo",
}


def survey(cluster: Cluster, active: ReceiptToProve, here: str) -> Surveys:
    script = f"{active['entrance']}/env.sh"
    found = faults.on_each(cluster, hardware.survey, dict.fromkeys(cluster.slots, ([script], list(_CHOOSERS))))
    machines: dict[str, str] = {}
    limits = {each["name"]: each["memlock"] for each in active["members"] if each["name"] != here}
    for host, facts in found.items():
        if facts["missing"]:
            remedy = "With Slurm, set rankzero_prefix to a folder that the compute nodes mount. Else run site there."
            raise Refusal("It does not have the stack.", f"{facts['missing'][0]} does not exist there.", remedy, host)
        if (twin := machines.setdefault(facts["machine"], host)) != host:
            raise Refusal("Two names lead to one machine.", f"{twin} is the other.", "List each machine once.", host)
        if limits.get(host) and memlock.exceeds(limits[host], facts["memlock"]):
            raise Refusal(
                "Its limit on locked memory does not hold over ssh.",
                f"`ulimit -l` gives {facts['memlock']} there, not {limits[host]}.",
                "Look for a later line in /etc/security/limits.d, for `ulimit -l` in a start-up file, and for "
                "pam_limits in /etc/pam.d/sshd. Or set rankzero_manage_limits to false.",
                host,
            )
        if "cuda" in active["versions"] and not facts["gpus"]:
            raise Refusal(
                "The stack is for GPUs, and nvidia-smi shows none here.",
                "Its driver does not work, it is an image builder, or Slurm was asked for no GPU.",
                "Repair the driver, set rankzero_slurm_gpus, or leave the proof out with --skip-tags proof.",
                host,
            )
    return found


def check_neighbours(cluster: Cluster, surveys: Surveys) -> None:
    """A job may be started on any host. So each logs into the next, which tries every key and every sshd once."""
    hosts, ask = list(surveys), ["/bin/sh", "-c", f'echo "{hardware.MACHINE}"']
    if len(hosts) == 1 or not cluster.from_another(hosts[0], ask):
        return
    neighbours = dict(zip(hosts, [*hosts[1:], hosts[0]]))
    answers = faults.on_each(
        cluster, agent.call, {host: [cluster.from_another(neighbours[host], ask)] for host in hosts}
    )
    for host, (output, errors) in answers.items():
        if surveys[neighbours[host]]["machine"] not in output.split():
            cause = one_line(errors, 500) if not output.strip() else f"Its name leads to {output.split()[-1]} there."
            raise cluster.refusal(neighbours[host], cause or "It did not answer.", origin=host)


def busy(surveys: Surveys) -> dict[str, str]:
    """Host -> who holds one of its GPUs. Even an MPI on the CPU may open every GPU, so no rank goes there."""
    held = ((host, gpu) for host, facts in surveys.items() for gpu in reversed(facts["gpus"]) if gpu["holder"])
    return {host: f"{gpu['holder']} holds GPU {gpu['index']}" for host, gpu in held}


def check_interfaces(title: str, library: str, surveys: Surveys, active: ReceiptToProve) -> None:
    """After a failure only: whoever sets one of these variables may well know better."""
    members = {each["name"]: each for each in active["members"]}
    for host in filter(members.__contains__, surveys):
        interface = members[host]["interface"]
        for name, value in surveys[host]["variables"].items():
            named = value.lstrip("=").split(",")
            # Exclusions, networks and "all" are not judged. To NCCL, a name is a prefix.
            may_fit = re.search(r"[\^/]|^all$", value) or any(map(interface.startswith, named))
            if _CHOOSERS[name] == library and members.keys() - {host} and not may_fit:
                raise Refusal(
                    f"{title} failed, and this host's shell chooses another interface.",
                    f"{name} is {value} in an ssh command; the hosts reach it through {interface}.",
                    f"Remove that setting from the start-up files of {active['user']}, or set rankzero_interface.",
                    host,
                )
