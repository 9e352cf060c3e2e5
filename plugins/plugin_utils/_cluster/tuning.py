"""The variables that keep every library on the cluster's interface and ports.

A launcher hands its variables to all ranks, so each value has to be right on every member.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._model.member import Member
from ...module_utils._model.settings import Settings
from ...module_utils._system.hardware import EFA
from .._components import registry

# The kinds of MPI that take different variables, and their families.
FLAVOURS = {
    "mpich": "mpich",
    "openmpi": "openmpi",
    **{flavour: family for mpi in registry.MPIS.values() for flavour, family in mpi.flavours.items()},
}


def for_mpi(flavour: str, settings: Settings, members: Sequence[Member], readers: Sequence[Member]) -> dict[str, str]:
    """`readers` are the members that read these: one, or all that share a prefix."""
    family, fabrics = FLAVOURS[flavour], {each["fabric"] for each in members}
    found = _open_mpi(settings) if family == "openmpi" else {}
    for mpi in registry.MPIS.values():
        if flavour in mpi.flavours:
            found |= mpi.network(flavour, settings, fabrics)
    if interfaces := _interfaces(settings, members):
        # UCX would otherwise try docker0 as well, whose address every host has.
        if fabrics == {"none"}:
            found["UCX_NET_DEVICES"] = ",".join(interfaces)
        elif EFA not in fabrics and all(each.get("rdma_ports") for each in members):
            ports = sorted({port for each in members for port in each["rdma_ports"]})
            found["UCX_NET_DEVICES"] = ",".join([*ports, *interfaces])
        if len(interfaces) == 1:
            found["FI_TCP_IFACE"] = interfaces[0]
        if family == "openmpi":
            included = interfaces if len(interfaces) == 1 else sorted({each["network"] for each in members})
            for part in ("OMPI_MCA_btl", "OMPI_MCA_oob", "PRTE_MCA_oob"):
                found[f"{part}_tcp_if_include"] = ",".join(included)
        elif len({each["interface"] for each in readers}) == 1:
            # Without this, Hydra's remote end calls the launcher by a host name that it may not know.
            found["HYDRA_IFACE"] = readers[0]["interface"]
    if settings["port_range"]:
        found |= _ports(family, *settings["port_range"])
    return found


def for_pytorch(settings: Settings, members: Sequence[Member]) -> dict[str, str]:
    if not (interfaces := _interfaces(settings, members)):
        return {}
    found = {"NCCL_SOCKET_IFNAME": f"={','.join(interfaces)}"}  # to NCCL, a name without = is a prefix
    if len(interfaces) == 1:  # Gloo would use every interface of a list
        found["GLOO_SOCKET_IFNAME"] = interfaces[0]
    return found


def _interfaces(settings: Settings, members: Sequence[Member]) -> list[str]:
    """None for a single host: an image, or Slurm's nodes, will have others than those that were seen."""
    return sorted({each["interface"] for each in members}) if len(members) > 1 or settings["interface"] else []


def _open_mpi(settings: Settings) -> dict[str, str]:
    # It would cut node1.example.org down to node1, which neither ssh's settings nor /etc/hosts know.
    found = dict.fromkeys(("OMPI_MCA_orte_keep_fqdn_hostnames", "PRTE_MCA_prte_keep_fqdn_hostnames"), "1")
    # It would pin each rank to one core, and with it all of PyTorch's threads and data loaders.
    found |= dict.fromkeys(("OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"), "none")
    if settings["user"] == "root":
        found |= dict.fromkeys(("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"), "1")
    return found


def _ports(family: str, low: int, high: int) -> dict[str, str]:
    # The last quarter is for mpiexec's meeting and MASTER_PORT. MPI would take one between its choice and its use.
    first_of_ours = high + 1 - (high + 1 - low) // 4
    found = {"RANKZERO_PORTS": f"{first_of_ours}-{high}"}
    high = first_of_ours - 1
    if family == "mpich":
        found |= dict.fromkeys(("MPIEXEC_PORT_RANGE", "MPIR_CVAR_CH3_PORT_RANGE"), f"{low}:{high}")
    else:
        # mpirun listens on every port that it is given, so the ranks need others.
        found |= {f"{part}_MCA_oob_tcp_dynamic_ipv4_ports": f"{high - 3}-{high}" for part in ("OMPI", "PRTE")}
        high -= 4
        found |= {"OMPI_MCA_btl_tcp_port_min_v4": f"{low}", "OMPI_MCA_btl_tcp_port_range_v4": f"{high - low + 1}"}
    for_libfabric = {"FI_TCP_PORT_LOW_RANGE": f"{low}", "FI_TCP_PORT_HIGH_RANGE": f"{high}"}
    return {**found, **for_libfabric, "UCX_TCP_PORT_RANGE": f"{low}-{high}"}
