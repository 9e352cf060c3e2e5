"""Clears up after a failed proof, and finds the host or the pair that is at fault."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._base.errors import Refusal
from .._base.phrases import some
from . import agent
from .clusters import Cluster
from .remote import Call, Unanswered

_AT_ONCE = 16
_PORTS_TRIED = 6
_OPEN_MPI_FIRST_PORT = 1024


def on_each(
    cluster: Cluster, function: Callable[..., object], arguments: Mapping[str, Sequence[object]]
) -> dict[str, Any]:
    """Each host's result. If some do not answer, the others have had their turn before the first is named."""

    def ask(host: str) -> Any:
        try:
            return Call(cluster, host, function, *arguments[host]).result()
        except Unanswered as silence:
            return cluster.refusal(host, str(silence))

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = dict(zip(arguments, pool.map(ask, arguments)))
    if silent := [answer for answer in answers.values() if isinstance(answer, Refusal)]:
        raise silent[0].on(some([each.host for each in silent]))
    return answers


def clear_up(cluster: Cluster, hosts: Sequence[str], title: str) -> None:
    """Kills what is left of the proof. Raises a Refusal if a host is gone."""
    try:
        on_each(cluster, agent.sweep, dict.fromkeys(hosts, (cluster.mark,)))
    except Refusal as gone:
        raise Refusal(f"It stopped answering during {title}.", gone.cause, gone.remedy, gone.host) from None


def check_ports(cluster: Cluster, hosts: Sequence[str], title: str, port_range: Sequence[int], family: str) -> None:
    """On a sample. Libraries fill a range from its low end; without one, 0 is any port that the kernel hands out."""
    ports = [0, _OPEN_MPI_FIRST_PORT] if family == "openmpi" else [0]
    if port_range:
        low, high = port_range
        ports = sorted({*range(low, min(low + _PORTS_TRIED, high)), (low + high) // 2, high})
    with contextlib.suppress(Unanswered):
        if len(hosts) > 1 and (failures := _unreached(cluster, hosts, ports)):
            raise blame(title, failures, hosts, port_range)


def blame(
    title: str, failures: Mapping[tuple[str, str], str], hosts: Sequence[str], port_range: Sequence[int]
) -> Refusal:
    """`failures` maps (from, to) to the error. A host is at fault if no other reaches it, or if it reaches none."""
    others = len(hosts) - 1
    unreached = [host for host, count in Counter(to for __, to in failures).items() if count == others]
    mute = [host for host, count in Counter(origin for origin, __ in failures).items() if count == others > 1]
    cause = some([f"{origin} to {to}, {error}" for (origin, to), error in failures.items()], 3, "; ") + "."
    ports = f"the ports {port_range[0]} to {port_range[1]}" if port_range else "every port"
    remedy = f"Allow TCP on {ports} between the hosts, in firewalls and security groups, or set rankzero_port_range."
    if len(failures) == len(hosts) * others:
        return Refusal(f"{title} failed: the hosts block each other's ports.", cause, remedy, some(hosts))
    if unreached:
        return Refusal(f"{title} failed: no other host reaches its ports.", cause, remedy, some(unreached))
    if mute:
        return Refusal(f"{title} failed: it reaches no other host's ports.", cause, remedy, some(mute))
    pairs = some([" and ".join(sorted(pair)) for pair in failures], separator="; ")
    return Refusal(f"{title} failed: the way between these two is blocked.", cause, remedy, pairs)


def _unreached(cluster: Cluster, hosts: Sequence[str], ports: Sequence[int]) -> dict[tuple[str, str], str]:
    calls = {host: Call(cluster, host, agent.reach, ports) for host in hosts}
    listening = {host: (cluster.addresses[host], call.receive("LISTENING")) for host, call in calls.items()}
    for host, call in calls.items():
        call.send({peer: place for peer, place in listening.items() if peer != host})
    for call in calls.values():
        call.receive("TRIED")
    for call in calls.values():
        call.send(None)
    return {(host, peer): error for host, call in calls.items() for peer, error in sorted(call.result().items())}
