import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._proof import judge

MPI = "/opt/rankzero/pkgs/mpich-1/lib/libmpi.so.12"
GOOD = "sum=3 weights=abc error=1e-8 kept=1,2 device=cpu"
HOSTS = {name: judge.ExpectedHost(f"{name}/1", "x86_64", MPI, "/opt/ucx", ["H100", "H100"]) for name in "ab"}


def line(rank, member, size=2, results=GOOD, libraries=(MPI,), ucx=()):
    mapped = [*(f"mpi={path}" for path in libraries), *(f"ucx={path}" for path in ucx)]
    return "\t".join(["\nRANK", str(rank), str(size), f"{member}/1", results, *mapped]) + "\n"


def verdict(second, hosts=HOSTS):
    ranks = judge.parse(f"a warning{line(0, 'a')}{second}", hosts)
    return ", ".join(judge.judge("Proof", ranks, {"a": 1, "b": 1}, hosts, "cpu", True))


def test_a_good_run():
    assert verdict(line(1, "b", ucx=["/opt/ucx/libucp.so.0"])).startswith("2 ranks on 2 hosts, sum 3, weights abc")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("", "b: Proof did not run there"),
        (line(1, "a"), "a: Proof did not run there"),
        (line(1, "b") + line(2, "c"), "c: Proof did not run there"),
        (line(0, "b"), "wrong ranks"),
        (line(0, "b", size=1, results="sum=1"), "b: .*launcher and library are of different MPIs"),
        (line(1, "b", results=GOOD.replace("sum=3", "sum=4")), "b: .*sum is 4, not 3"),
        (line(1, "b", results=GOOD.replace("abc", "abd")), "b: .*weights differ"),
        (line(1, "b", results=GOOD.replace("1e-8", "0.2")), "b: .*away from training in one process"),
        (line(1, "b", results=GOOD.replace("1e-8", "nan")), "b: .*away from training in one process"),
        (line(1, "b", results=GOOD.replace("1,2", "0,1,2")), "b: .*nms kept"),
        (line(1, "b", libraries=[MPI, "/usr/lib/libmpi.so.40"]), "b: .*and /usr/lib/libmpi.so.40"),
        (line(1, "b", libraries=["/usr/lib/libmpi.so.12"]), "b: .*mapped /usr/lib/libmpi.so.12"),
        (line(1, "b", libraries=[]), "b: .*no MPI library"),
        (line(1, "b", ucx=["/usr/lib/libucp.so.0"]), "b: .*not the UCX in /opt/ucx"),
    ],
)
def test_a_bad_run(second, message):
    with pytest.raises(Refusal, match=f"(?s){message}"):
        verdict(second)


def test_another_architecture_may_round_differently():
    hosts = {**HOSTS, "b": judge.ExpectedHost("b/1", "aarch64", MPI)}
    assert "sum 3" in verdict(line(1, "b", results=GOOD.replace("abc", "abd")), hosts)


def on_gpus(*devices):
    output = "".join(line(rank, "a", results=f"sum=3 device={each}", libraries=[]) for rank, each in enumerate(devices))
    return judge.judge("Proof", judge.parse(output, HOSTS), {"a": 2}, HOSTS, "cuda", False)[-1]


def test_each_rank_has_a_gpu_of_its_own():
    assert on_gpus("cuda:0", "cuda:1") == "on 2 x H100"
    for devices in (("cuda:0", "cuda:0"), ("cuda:0", "cpu")):
        with pytest.raises(Refusal, match="a: Proof used the wrong device"):
            on_gpus(*devices)


@pytest.mark.parametrize(
    ("output", "blamed"),
    [
        ("STARTED a/1\nSTARTED b/1\nFAILED b/1 3\n", ["b"]),
        ("STARTED b/1\n", ["a"]),
        (f"STARTED a/1\nSTARTED b/1\n{line(0, 'a')}", ["b"]),
    ],
)
def test_who_is_suspected_after_a_failed_run(output, blamed):
    assert judge.suspects(output, {"a": 1, "b": 1}, HOSTS) == blamed
