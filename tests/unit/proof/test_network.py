"""Transports, outliers and blame, on measurements given as input."""

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._proof import faults, pairs, selection, transport
from plugins.module_utils._proof.judge import Rank
from plugins.plugin_utils._components import registry

EFA = dict.fromkeys("ab", "efa")


def measure(fabrics=None, **traffic):
    results = {"bytes": "1000000", "seconds": "0.5"}
    ranks = [Rank(0, 2, host, {**results, "traffic": each}) for host, ranks in traffic.items() for each in ranks]
    return transport.measure(ranks, EFA if fabrics is None else fabrics)


@pytest.mark.parametrize(
    ("each_rank", "name"),
    [
        (["tcp:ens5:500000,", "tcp:ens5:500000,"], "TCP (ens5)"),
        (["tcp:ens5:900,rdma:efa_0:1000000,", "rdma:efa_0:1000000,"], "EFA (efa_0)"),
        (["tcp:ens5:1000000,rdma:efa_0:9000000,"], "TCP (ens5)"),
        (["tcp:lo:1000000,rdma:efa_0:1000000,"], "EFA (efa_0)"),
        (["tcp:eth0:1:1000000,"], "TCP (eth0:1)"),
        ([""], "something other than TCP that has no counters here"),
    ],
)
def test_the_transport_is_where_the_bytes_arrived(each_rank, name):
    found = measure(a=each_rank, b=each_rank)
    assert (found.name, found.bytes_per_second) == (name, 2e6)


def test_one_host():
    assert measure(a=["rdma:efa_0:9000000,", ""]).name == "shared memory"
    assert measure(a=["tcp:lo:1000000,", ""]).name == "TCP (lo)"


@pytest.mark.parametrize(("library", "advice"), [("MPI", "fi_info"), ("NCCL", "NCCL plugin")])
def test_a_fall_back_names_the_host_and_the_library(library, advice):
    found = measure(a=["rdma:efa_0:1000000,"], b=["tcp:ens5:1000000,"])
    with pytest.raises(Refusal, match=f"(?s)^b: Proof fell back.*{library} sent the data over EFA.*TCP.*{advice}"):
        transport.refuse_fallback("Proof", library, found, EFA)


@pytest.mark.parametrize("fabrics", [dict.fromkeys("ab", "none"), {"a": "efa", "b": "none"}])
def test_tcp_is_fine_where_there_is_no_other_way(fabrics):
    found = measure(fabrics, a=["tcp:eth0:1000000,"], b=["tcp:eth0:1000000,"])
    assert found.over_tcp == ["a", "b"]
    transport.refuse_fallback("Proof", "MPI", found, fabrics)


PROOFS = [proof for component in registry.ALL for proof in component.proofs]


def test_on_gpus_nccl_and_mpi_are_proven_apart_with_a_rank_for_each_gpu():
    proofs = selection.chosen(PROOFS, ["python", "pytorch", "horovod", "torch_mpi", "cuda", "launcher"], None, True)
    hostfile, gpus = {"a": 3, "b": 3}, {"a": range(8), "b": range(4)}
    assert [(each.program, each.library, each.slots(hostfile, gpus)["a"]) for each in proofs] == [
        ("allreduce", "MPI", 3),
        ("mpi4py", "MPI", 1),
        ("horovod", "NCCL", 8),
        ("ddp", "MPI", 8),
        ("as_for_torchrun", "NCCL", 8),
        ("torchrun", "NCCL", 8),
    ]


def test_the_script_for_torchrun_is_proven_only_where_it_can_work():
    def programs(*contents, keeps_to_ports=False):
        return [
            each.program for each in selection.chosen(PROOFS, ["python", "pytorch", *contents], None, keeps_to_ports)
        ]

    assert programs("launcher") == ["allreduce", "mpi4py", "as_for_torchrun"]
    assert programs() == programs("launcher", keeps_to_ports=True) == ["allreduce", "mpi4py"]
    assert selection.left_for_site(["python", "pytorch"]) == ["DDP training as written for torchrun"]
    assert selection.left_for_site(["python", "pytorch", "launcher"]) == selection.left_for_site([]) == []


def outliers(*rows):
    output = "".join(f"PAIR {row}\n" for row in rows)
    return ["".join(pair["hosts"]) for pair in pairs.parse(output, dict(enumerate("abc"))) if pair["outlier"]]


def test_outliers():
    assert outliers("0 1 2e-5 1e9", "0 2 3e-5 8e8", "1 2 2e-5 1.1e9") == []
    assert outliers("0 1 2e-5 1e9", "0 2 9e-4 1e9", "1 2 2e-5 1e9") == ["ac"]
    assert outliers("0 1 2e-5 1e8", "0 2 2e-5 1e9", "1 2 2e-5 1e8") == ["ab", "bc"]
    assert outliers("0 1 1e-6 1e9", "0 2 4e-6 1e9", "1 2 1e-6 1e9") == []


@pytest.mark.parametrize(
    ("hosts", "blocked", "culprit"),
    [
        ("abc", "ac bc", "c"),
        ("abc", "ca cb", "c"),
        ("abc", "bc cb", "b and c"),
        ("ab", "ab", "b"),
        ("ab", "ab ba", "a, b"),
    ],
)
def test_who_is_blamed(hosts, blocked, culprit):
    assert faults.blame("Proof", {tuple(pair): "refused" for pair in blocked.split()}, hosts, []).host == culprit


def survey(kind, is_up):
    fabric = kind if is_up and kind != "roce" else "none"
    return {"fabric": fabric, "rdma_ports": [{"name": "card:1", "kind": kind, "is_up": is_up}]}


def test_a_port_that_is_down_among_hosts_that_are_up_fails_the_proof():
    with pytest.raises(Refusal, match=r"(?s)^b: Its InfiniBand is down.*card:1"):
        transport.refuse_ports_down({"a": survey("infiniband", True), "b": survey("infiniband", False)})


@pytest.mark.parametrize(
    ("kind", "is_up", "said"),
    [
        ("roce", True, ["RoCE is not used on a, b"]),
        ("infiniband", False, ["InfiniBand is down on a, b."]),
        ("roce", False, []),
        ("efa", True, []),
    ],
)
def test_a_faster_network_that_went_unused_is_named(kind, is_up, said):
    surveys = dict.fromkeys("ab", survey(kind, is_up))
    transport.refuse_ports_down(surveys)
    assert [each.partition(":")[0] for each in transport.unused(surveys)] == said
