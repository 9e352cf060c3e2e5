"""A host of the cluster, as every receipt lists it."""

from __future__ import annotations

from typing import TypedDict


class Member(TypedDict, total=False):
    """The receipt of an earlier release lacks `own_names`, `is_ambiguous` and `stack`."""

    name: str  # in the inventory
    contact: str  # in the hostfile
    own_names: list[str]
    is_ambiguous: bool  # whether its name leads somewhere else on one of the hosts
    address: str
    interface: str
    network: str
    fabric: str
    rdma_ports: list[str]  # not in a receipt of release 0.2
    port: int
    host_keys: list[str]
    user: str
    uid: int | None
    public_key: str
    slots: int
    memlock: str
    mpi: str  # the folder of its MPI's package
    stack: dict[str, str]  # digests that tell whether two members have the same
