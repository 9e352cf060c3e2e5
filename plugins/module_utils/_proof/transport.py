"""Names the way that a proof's data took, from the bytes that each rank saw arrive."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.errors import Refusal
from .._base.phrases import some
from .._system.hardware import EFA, INFINIBAND, ROCE
from .judge import Rank

FABRICS = {EFA: "EFA", INFINIBAND: "InfiniBand", ROCE: "RoCE"}
_WHERE_TO_LOOK = {
    ("MPI", EFA): "Check `fi_info -p efa` and the security group's self rule, and use AWS's Open MPI as `existing`",
    ("MPI", INFINIBAND): "Check `ibv_devinfo` and `ulimit -l`; HPC-X has the most complete support",
    ("NCCL", EFA): "Check that AWS's NCCL plugin is in /opt/amazon/ofi-nccl; NCCL_DEBUG=INFO says why it is not used",
    ("NCCL", INFINIBAND): "Check `ibv_devinfo` and `ulimit -l`; NCCL_DEBUG=INFO says why it is not used",
    ("MPI", ROCE): "Check `ibv_devinfo`, `ulimit -l`, and that the ports have addresses in one network",
    ("NCCL", ROCE): "Check `ibv_devinfo` and NCCL_IB_GID_INDEX; NCCL_DEBUG=INFO says why it is not used",
}


@dataclass(frozen=True)
class Transport:
    name: str
    over_tcp: list[str]  # the hosts that got their data so
    bytes_per_second: float | None  # a single rank moves no data


def measure(ranks: Sequence[Rank], fabrics: Mapping[str, str]) -> Transport:
    """In an allreduce, a whole vector's worth has to reach each host from outside, whatever the algorithm."""
    if len(ranks) == 1:
        return Transport("", [], None)
    payload = int(ranks[0].results["bytes"])
    hosts = list(dict.fromkeys(rank.member for rank in ranks))
    ways = {host: _way([rank for rank in ranks if rank.member == host], payload, len(hosts)) for host in hosts}
    names = []
    local = "NVLink, PCIe or shared memory" if "cuda" in ranks[0].results.get("device", "") else "shared memory"
    for kind in dict.fromkeys(kind for kind, __ in ways.values()):
        users = [host for host in hosts if ways[host][0] == kind]
        devices = some(sorted(device for host in users for device in ways[host][1]), 4)
        rdma = FABRICS.get(fabrics[users[0]], "RDMA")
        name = {"tcp": f"TCP ({devices})", "rdma": f"{rdma} ({devices})", "local": local}
        names.append(name.get(kind, "something other than TCP that has no counters here"))
    slowest = max(float(rank.results["seconds"]) for rank in ranks)
    over_tcp = [host for host in hosts if ways[host][0] == "tcp"] if len(hosts) > 1 else []
    return Transport(" and ".join(names), over_tcp, payload / slowest)


def refuse_fallback(title: str, library: str, transport: Transport, fabrics: Mapping[str, str]) -> None:
    """A host that is alone with its fabric has no other way."""
    sharing = Counter(fabrics.values())
    fallen = [host for host in transport.over_tcp if fabrics[host] in FABRICS and sharing[fabrics[host]] > 1]
    if fallen and (advice := _WHERE_TO_LOOK.get((library, fabrics[fallen[0]]))):
        raise Refusal(
            f"{title} fell back to TCP.",
            f"The hosts have {FABRICS[fabrics[fallen[0]]]}, but {library} sent the data over {transport.name}.",
            f"{advice}. Or accept it with rankzero_allow_tcp: true.",
            some(fallen),
        )


def refuse_ports_down(surveys: Mapping[str, Mapping[str, Any]]) -> None:
    """A host that has the others' fabric, and no port up, would pass for one without."""
    in_use = {facts["fabric"] for facts in surveys.values()}
    for name, facts in surveys.items():
        down = [port for port in facts["rdma_ports"] if port["kind"] in in_use]
        if facts["fabric"] == "none" and down:
            raise Refusal(
                f"Its {FABRICS[down[0]['kind']]} is down, and that of other hosts is up.",
                f"No port of {some(port['name'] for port in down)} is active, so its data would go over TCP.",
                "Check the cable, the driver and the subnet manager. Or accept it with rankzero_allow_tcp: true.",
                name,
            )


def unused(surveys: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """A sentence for each faster network that the hosts have, and that their data did not take."""
    hosts_by_remark: dict[str, list[str]] = {}
    for name, facts in surveys.items():
        for port in facts["rdma_ports"] if facts["fabric"] == "none" and len(surveys) > 1 else ():
            if port["is_up"]:
                remark = "RoCE is not used on {}: set rankzero_fabric to roce if the network is made for it."
                hosts_by_remark.setdefault(remark, []).append(name)
            elif port["kind"] != ROCE:  # which is merely an Ethernet card without a cable
                hosts_by_remark.setdefault(f"{FABRICS[port['kind']]} is down on {{}}.", []).append(name)
    return [remark.format(some(names)) for remark, names in hosts_by_remark.items()]


def _way(ranks: Sequence[Rank], payload: int, hosts: int) -> tuple[str, list[str]]:
    """For one host. TCP is counted for each process, so it decides; the RDMA counters also see other jobs."""
    arrived: dict[str, Counter[str]] = {"tcp": Counter(), "rdma": Counter()}
    for rank in ranks:
        for entry in filter(None, rank.results["traffic"].split(",")):
            kind, __, rest = entry.partition(":")
            device, __, count = rest.rpartition(":")
            if kind == "rdma":
                arrived[kind][device] = max(arrived[kind][device], int(count))
            elif device != "lo" or hosts == 1:
                arrived[kind][device] += int(count)
    for kind in ("tcp", "rdma")[:hosts]:
        if (total := sum(arrived[kind].values())) >= payload / 4:
            return kind, [device for device, count in arrived[kind].items() if count >= total / 64]
    return "local" if hosts == 1 else "other", []
