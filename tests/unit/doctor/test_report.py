import pytest

from plugins.module_utils._doctor.model import ERROR, Finding
from plugins.plugin_utils._doctor import report


def winner(role, name, kind="mpich", version="5.0.2", folder="/opt/mpi"):
    what = {"kind": kind, "version": version, "owner": "nobody"}
    return {"role": role, "name": name, "path": f"{folder}/{name}", **what, "why": "PATH"}


def host(*more, platform="x86_64, glibc 2.36", **launcher):
    winners = [winner("launcher", "mpiexec", **launcher), *more]
    contexts = [{"name": name, "winners": winners} for name in ("login shell", "ssh command")]
    found = {"contexts": contexts, "pythons": [], "machine": machine(), "findings": []}
    return {"user": "trainer", "platform": platform, **found}


def machine(**others):
    named = {"name": "box", "addresses": ["10.0.0.1"], "called_by_name": "hydra"}
    return {**named, "memlock": "unlimited", "rdma_ports": [], "driver": "", "gpu_architectures": [], **others}


def with_pytorch(version="2.5.1", cuda="12.4", nccl="2.21.5", architectures=(), **facts):
    libraries = [winner("library", "libnccl.so.2", "nccl", nccl)]
    built = {"cuda": cuda, "architectures": architectures, "libraries": libraries, "missing": []}
    package = {"name": "torch", "version": version, "site": "/site", **built}
    python = {"path": "/bin/python", "context": "ssh command", "is_default": True, "packages": [package]}
    return {**host(), "pythons": [python], "machine": machine(**facts)}


def codes(**hosts):
    return [f"{each['host']} {each['severity']} {each['code']}" for each in report.assemble(hosts)["findings"]]


def verdicts(**hosts):
    return [(each["host"], each["severity"], each["cause"]) for each in report.assemble(hosts)["findings"]]


def test_the_minority_differs_even_if_it_comes_first():
    assert verdicts(a=host(kind="openmpi", version="4.1.4"), b=host(), c=host()) == [
        ("a", "error", "the MPI launcher is Open MPI 4.1.4 here, but MPICH 5.0.2 on b and 1 more.")
    ]


def test_in_a_tie_the_first_host_is_the_measure():
    assert [verdict[:2] for verdict in verdicts(a=host(), b=host(version="4.0.2"))] == [("b", "error")]


def test_another_path_platform_or_protoc_is_a_warning():
    for odd in (host(folder="/usr"), host(platform="aarch64"), host(winner("protoc", "protoc", "protobuf", "3.5"))):
        assert [verdict[:2] for verdict in verdicts(a=host(), b=host(), c=odd)] == [("c", "warning")]


def test_a_kept_runtime_or_a_conda_environment_is_no_difference():
    odd = host(winner("library", "libmpi.so.40", "openmpi", "4.1.4"))
    odd["contexts"].append({"name": "conda environment /e", "winners": [winner("launcher", "mpiexec", "openmpi")]})
    assert verdicts(a=host(), b=host(), c=odd) == []


def test_another_generation_is_no_difference_but_another_prefix_is():
    places = ("/opt/rankzero/generations/1233b5", "/opt/rankzero/generations/047815", "/srv/stack/generations/1233b5")
    a, b, c = (host(folder=f"{place}/mpi/bin") for place in places)
    assert [verdict[:2] for verdict in verdicts(a=a, b=b, c=c)] == [("c", "warning")]


def test_hosts_that_were_not_examined_do_not_vote():
    down = report.not_examined(Finding("unreachable", ERROR, "It is unreachable.", "No route.", "Start it."))
    assert verdicts(a=down, b=down, c=host()) == [("a", "error", "No route."), ("b", "error", "No route.")]


def test_a_large_uniform_fleet_reads_as_briefly_as_one_host():
    one = report.lines(report.assemble({"n0": host()}))
    many = report.lines(report.assemble({f"n{number}": host() for number in range(1000)}))
    assert many[1:-1] == one[1:-1]
    assert (many[0][-16:], many[-1]) == ("n7 and 992 more:", "1000 hosts: 0 errors, 0 warnings.")


def test_a_file_name_cannot_steer_the_terminal():
    assert "/a\\nb\\x1b[2J/mpiexec" in report.lines(report.assemble({"a": host(folder="/a\nb\x1b[2J")}))[2]


@pytest.mark.parametrize(
    ("cuda", "driver", "is_too_old"),
    [("12.8", "525.60.13", False), ("12.1", "520.61.05", True), ("13.0", "570.86.15", True), ("13.0", "", False)],
)
def test_a_driver_runs_every_release_of_its_major_version(cuda, driver, is_too_old):
    assert codes(a=with_pytorch(cuda=cuda, driver=driver)) == ["a error cuda-driver-too-old"] * is_too_old


@pytest.mark.parametrize(
    ("gpu", "built", "runs"),
    [
        ("8.9", ["sm_86"], True),
        ("8.0", ["sm_86"], False),
        ("10.0", ["sm_90"], False),
        ("12.0", ["sm_80", "compute_90"], True),
        ("7.0", ["sm_75", "compute_120"], False),
        ("10.3", ["sm_100"], True),
        ("9.0", [], True),
    ],
)
def test_which_kernels_run_on_a_gpu(gpu, built, runs):
    found = codes(a=with_pytorch(architectures=built, driver="580.95.05", gpu_architectures=[gpu]))
    assert found == ([] if runs else ["a error cuda-arch-unsupported"])


def test_another_pytorch_nccl_or_number_of_ports_is_a_warning():
    port = {"name": "mlx5_0:1", "kind": "infiniband", "is_up": True}
    for odd in (with_pytorch("2.6.0"), with_pytorch(nccl="2.27.3"), with_pytorch(rdma_ports=[port])):
        assert codes(a=with_pytorch(), b=with_pytorch(), c=odd) == ["c warning differs-from-fleet"]


def test_clones_share_a_name_but_one_machine_may_be_listed_twice():
    clone = {**host(), "machine": machine(addresses=["10.0.0.2"])}
    assert codes(a=host(), b=clone) == ["a warning duplicate-hostname", "b warning duplicate-hostname"]
    assert codes(a=host(), b=host()) == []


@pytest.mark.parametrize(
    ("caller", "address", "expected"),
    [
        ("hydra", "10.0.0.1", []),
        ("hydra", "", ["b warning hostname-unresolvable"]),
        ("torchrun", "", ["b note hostname-unresolvable"]),
        ("hostfile", "", []),
        ("hostfile", "10.0.0.9", ["b warning hostname-wrong-address"]),
    ],
)
def test_what_another_host_makes_of_a_name(caller, address, expected):
    first = {**host(), "machine": machine(called_by_name=caller)}
    second = {**host(), "machine": machine(name="other", addresses=["10.0.0.2"]), "resolves": {"box": address}}
    assert codes(a=first, b=second) == expected
