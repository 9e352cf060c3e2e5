import contextlib
import subprocess
import sys

import pytest

from lab.engine import CHECKOUT
from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._proof import judge

MPI = "/opt/rankzero/pkgs/mpich-1/lib/libmpi.so.12"
GOOD = "sum=3 weights=abc error=1e-8 kept=1,2 device=cpu"
HOSTS = {
    name: judge.ExpectedHost(f"{name}/1", "x86_64", MPI, "/opt/ucx", ["H100", "H100"], "/opt/rankzero") for name in "ab"
}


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


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["venv/libcudnn.so.9", "cuda/libcudnn_graph.so.9"], "cuDNN from both .*/cuda and .*/venv"),
        (["venv/libnccl.so.2", "cuda/libnccl.so.2.29"], "NCCL from both"),
        (["stack/libfabric.so.1", "aws/libnccl-net-ofi.so"], "plugin is bound to .*/stack/libfabric.so.1"),
        (["venv/libcudnn.so.9", "venv/libcudnn_graph.so.9", "aws/libfabric.so.1", "aws/libnccl-net.so"], None),
    ],
)
def test_what_a_rank_maps_of_the_gpus_libraries(tmp_path, files, message):
    """The proof's own reporter, in a process with nearly empty libraries as stand-ins. Each needs the one before."""
    sources = [CHECKOUT / "roles/verify/files/proof" / name for name in ("report.c", "traffic.c")]
    subprocess.run(["gcc", "-shared", "-fPIC", *sources, "-o", tmp_path / "report.so"], check=True)
    needed = []
    for file in (tmp_path / name for name in files):
        file.parent.mkdir(exist_ok=True)
        code = "int fi_getinfo(void) { return 0; }" if "fabric" in file.name else "int f(void) { return 0; }"
        command = ["gcc", "-shared", "-fPIC", "-Wl,--no-as-needed", *needed, "-x", "c", "-", "-o", file]
        subprocess.run(command, input=code, text=True, check=True)
        needed = [file]
    script = f"import ctypes; ctypes.CDLL('{file}'); ctypes.CDLL('./report.so').report(0, 1, b'sum=1 device=cpu')"
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env={"RANKZERO_MACHINE": "a"}, text=True
    )
    hosts = {"a": judge.ExpectedHost("a", "x86_64", MPI, prefix=str(tmp_path / "stack"))}
    with pytest.raises(Refusal, match=message) if message else contextlib.nullcontext():
        assert judge.judge("Proof", judge.parse(output, hosts), {"a": 1}, hosts, "cpu", False)
