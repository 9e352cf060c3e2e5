import json

import pytest

from lab import engine, images


@pytest.fixture(scope="module")
def fleet(fleet_of):
    """node1 and node2 are bare, and node2 has no sudo; node3 is polluted; node4 is down."""
    fleet = fleet_of([images.base(), images.base(), images.polluted(), images.base()])
    fleet.root("node2", f"rm /etc/sudoers.d/{images.USER}")
    fleet.root("node3", r"mkdir -p /opt/$'{{ 7*7 }} \xff\n'/conda-meta")
    engine.run("kill", fleet.container("node4"))
    return fleet


def doctor(fleet, file, *arguments):
    done = fleet.playbook("rankzero.stack.doctor", "-e", json.dumps({"rankzero_report": str(file)}), *arguments)
    assert file.exists(), done.stdout + done.stderr
    report = json.loads(file.read_text())
    return done, report, {(each["host"], each["severity"], each["code"]) for each in report["findings"]}


def test_clean_hosts_pass_with_sudo_or_without(fleet, tmp_path):
    done, __, findings = doctor(fleet, tmp_path / "new folder" / "report.json", "--limit", "node1,node2")
    assert (done.returncode, findings) == (0, {("node2", "note", "partial")})
    assert "login shell of trainer: no MPI and no protobuf" in done.stdout
    assert "fatal" not in done.stdout


def test_a_polluted_host_and_an_unreachable_one_fail(fleet, tmp_path):
    done, report, findings = doctor(fleet, tmp_path / "report.json")
    assert done.returncode != 0
    assert {(host, code) for host, severity, code in findings if severity == "error"} == {
        ("node3", "mixed-mpi"),
        ("node3", "differs-from-fleet"),
        ("node4", "unreachable"),
    }
    assert "/usr/local/mpi/bin/mpiexec  <- PATH, from /etc/profile.d/mpi.sh:1" in done.stdout
    assert "ERROR node4: It is unreachable." in done.stdout
    assert report["format"] == 1
    assert report["hosts"]["node3"]["contexts"][2]["name"] == "conda environment /opt/{{ 7*7 }} \\xff\n"


def test_a_wrong_user_is_an_error_and_check_mode_writes_no_report(fleet, tmp_path):
    variables = f"rankzero_user=nemo rankzero_report={tmp_path}/report.json"
    done = fleet.playbook("rankzero.stack.doctor", "--check", "--limit", "node1", "-e", variables)
    assert done.returncode != 0
    assert "ERROR node1: There is no user 'nemo'." in done.stdout
    assert list(tmp_path.iterdir()) == []
