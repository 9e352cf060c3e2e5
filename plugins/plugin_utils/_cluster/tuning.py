"""The variables that keep every library on the cluster's interface and ports.

A launcher hands its variables to all ranks, so each value has to be right on every member.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._system.hardware import EFA, INFINIBAND
from .._settings.settings import Settings
from .membership import Member

# The kinds of MPI that take different variables, and their families.
FLAVOURS = {"mpich": "mpich", "mpich-wheel": "mpich", "openmpi": "openmpi", "hpcx": "openmpi"}


def for_mpi(flavour: str, settings: Settings, members: Sequence[Member], own: Sequence[Member]) -> dict[str, str]:
    """`own` are the members that read these: one, or all that share a prefix."""
    family, fabrics = FLAVOURS[flavour], {each["fabric"] for each in members}
    found = _mpich(flavour, settings, fabrics) if family == "mpich" else _open_mpi(flavour, settings, fabrics)
    if interfaces := _interfaces(settings, members):
        # UCX would otherwise try docker0 as well. With a fabric, naming the Ethernet device would rule the fabric out.
        found |= {"UCX_NET_DEVICES": ",".join(interfaces)} if fabrics == {"none"} else {}
        found |= {} if interfaces[1:] else {"FI_TCP_IFACE": interfaces[0]}
        if family == "openmpi":
            included = ",".join(sorted({each["network"] for each in members}) if interfaces[1:] else interfaces)
            found |= {f"{part}_tcp_if_include": included for part in ("OMPI_MCA_btl", "OMPI_MCA_oob", "PRTE_MCA_oob")}
        elif len({each["interface"] for each in own}) == 1:
            # Without this, Hydra's remote end calls the launcher by a host name that it may not know.
            found["HYDRA_IFACE"] = own[0]["interface"]
    return found | (_ports(family, *settings["port_range"]) if settings["port_range"] else {})


def for_pytorch(settings: Settings, members: Sequence[Member]) -> dict[str, str]:
    if not (interfaces := _interfaces(settings, members)):
        return {}
    # To NCCL, a name without = is a prefix. Gloo would use every interface of a list.
    return {
        "NCCL_SOCKET_IFNAME": f"={','.join(interfaces)}",
        **({} if interfaces[1:] else {"GLOO_SOCKET_IFNAME": interfaces[0]}),
    }


def _interfaces(settings: Settings, members: Sequence[Member]) -> list[str]:
    """None for a single host: an image, or Slurm's nodes, will have others than those that were seen."""
    return sorted({each["interface"] for each in members}) if members[1:] or settings["interface"] else []


def _mpich(flavour: str, settings: Settings, fabrics: set[str]) -> dict[str, str]:
    """The wheel takes UCX unless told. EFA is libfabric's, and with UCX the ranks hang under Slurm 24.11's pmi2."""
    needs_libfabric = fabrics == {EFA} or settings["launcher"] == "slurm"
    return {"MPIR_CVAR_CH4_NETMOD": "ofi"} if flavour == "mpich-wheel" and needs_libfabric else {}


def _open_mpi(flavour: str, settings: Settings, fabrics: set[str]) -> dict[str, str]:
    # It would cut node1.example.org down to node1, which neither ssh's settings nor /etc/hosts know.
    found = dict.fromkeys(("OMPI_MCA_orte_keep_fqdn_hostnames", "PRTE_MCA_prte_keep_fqdn_hostnames"), "1")
    if settings["user"] == "root":
        found |= dict.fromkeys(("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"), "1")
    if flavour == "hpcx":
        # HPC-X pins each rank to one core, and with it all of PyTorch's threads and data loaders.
        found |= dict.fromkeys(("OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"), "none")
    if flavour == "hpcx" and fabrics != {INFINIBAND}:
        # These collectives need a Mellanox card; and HPC-X's `btl = self` leaves no way if UCX declines.
        found |= {"OMPI_MCA_coll_hcoll_enable": "0", "OMPI_MCA_coll_ucc_enable": "0", "OMPI_MCA_btl": "^openib,uct,ofi"}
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
