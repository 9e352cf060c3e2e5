from plugins.module_utils._doctor.model import ERROR, Finding
from plugins.plugin_utils._doctor import report


def winner(role, name, kind="mpich", version="5.0.2", folder="/opt/mpi"):
    what = {"kind": kind, "version": version, "owner": "nobody"}
    return {"role": role, "name": name, "path": f"{folder}/{name}", **what, "why": "PATH"}


def host(*more, platform="x86_64, glibc 2.36", **launcher):
    winners = [winner("launcher", "mpiexec", **launcher), *more]
    contexts = [{"name": name, "winners": winners} for name in ("login shell", "ssh command")]
    return {"user": "trainer", "platform": platform, "contexts": contexts, "findings": []}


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
