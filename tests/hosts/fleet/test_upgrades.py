"""Trying an upgrade, switching, pinning, rolling back and pruning. The upgrade is from MPICH to the hosts' Open MPI."""

import json

import pytest

from lab import images
from tests.hosts import manifest, software
from tests.hosts.support import changes, failure, proven, steps, variables

SITE, VERIFY, ROLLBACK, PRUNE = (f"rankzero.stack.{name}" for name in ("site", "verify", "rollback", "prune"))
UPGRADE = variables(mpi="existing", mpi_prefix="/usr/local/mpi")
NO_PROOF = "--skip-tags=proof"
# Goes on with an allreduce each tenth of a second, until /tmp/stop appears on rank 0's host.
JOB = b"""
#include <mpi.h>
#include <unistd.h>
int main(void) {
  int rank, stop = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  while (!stop && !usleep(100000)) {
    stop = !rank && !access("/tmp/stop", F_OK);
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  /* One write: MPICH leaves stdout unbuffered, and two ranks' halves of a line would mix. */
  write(1, "ended well\\n", 11);
  return MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def fleet(fleet_of):
    chosen = {"rankzero_components": [], "rankzero_conflicts": "shadow", "rankzero_allow_shadowing": True}
    started = fleet_of([images.polluted()] * 2, variables={**chosen, "rankzero_slots": 1})
    assert "Result: checked, not proven." in started.playbook(SITE, NO_PROOF).stdout
    return started


def active(fleet, host="node2"):
    return fleet.root(host, "readlink /opt/rankzero/current")


@pytest.fixture(scope="module")
def first(fleet):
    return active(fleet)


def test_there_is_nothing_to_roll_back_to_at_first(fleet):
    assert "no generation to return to" in failure(fleet.playbook(ROLLBACK), "node1")


def test_an_upgrade_is_proven_without_switching(fleet, first, tmp_path):
    output = proven(fleet.playbook(SITE, *UPGRADE, *variables(switch=False, report=tmp_path / "trial.json")))
    report = json.loads((tmp_path / "trial.json").read_text())
    assert report["versions"].keys() == {"openmpi"}
    assert report["trial"] in output
    assert report["trial"] != active(fleet) == first
    assert "HYDRA" in fleet.ssh("node2", "mpiexec --version").stdout
    ranks = fleet.ssh("node1", report["start"]["command"].replace("./program", "printenv RANKZERO_GENERATION"))
    assert ranks.stdout.split() == [report["trial"]] * 2, ranks


def test_the_switch_builds_nothing_and_leaves_a_running_job_alone(fleet, first):
    for host in ("node1", "node2"):
        fleet.root(host, "cat > /tmp/job.c", stdin=JOB)
        assert fleet.ssh(host, "mpicc -o /tmp/job /tmp/job.c").returncode == 0
    fleet.ssh("node1", "nohup mpiexec -f /opt/rankzero/hostfile /tmp/job >/tmp/job.out 2>&1 </dev/null &")
    done = fleet.playbook(SITE, *UPGRADE, NO_PROOF)
    assert changes(done) > 0
    assert steps(done.stdout, "build") == steps(done.stdout, "unpack") == []
    assert "Open MPI" in fleet.ssh("node2", "mpiexec --version").stdout
    fleet.root("node1", "test ! -e /opt/rankzero/trial; test ! -s /tmp/job.out; touch /tmp/stop")
    fleet.root("node1", "timeout 30 sh -c 'until [ $(grep -c \"ended well\" /tmp/job.out) = 2 ]; do sleep 0.2; done'")


def test_a_queued_job_can_pin_the_old_generation(fleet, first):
    pinned = fleet.ssh("node1", f". {first}/env.sh && timeout 60 mpiexec -f /opt/rankzero/hostfile.mpich /tmp/job")
    assert pinned.stdout == "ended well\n" * 2, pinned


def test_a_damaged_generation_is_not_returned_to(fleet, first):
    fleet.root("node2", f"mv {first}/mpi/bin/mpicc /tmp/mpicc")
    message = failure(fleet.playbook(ROLLBACK), "node1")
    fleet.root("node2", f"mv /tmp/mpicc {first}/mpi/bin/mpicc")
    assert message.startswith("node2: The previous generation is not whole")
    assert active(fleet, "node1") != first


def test_rollback(fleet, first):
    before = manifest.take(fleet, "node1")
    assert changes(fleet.playbook(ROLLBACK, "--check")) > 0
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []
    assert changes(fleet.playbook(ROLLBACK)) > 0
    assert active(fleet, "node1") == active(fleet) == first
    assert changes(fleet.playbook(ROLLBACK)) == 0
    again = fleet.playbook(SITE)
    assert "MPICH" in proven(again)
    assert changes(again) == 0


def test_pruning_skips_what_is_in_use_or_holds_the_users_files(fleet, first):
    (old,) = set(fleet.root("node2", "ls -d /opt/rankzero/generations/*").split()) - {first}
    pid = fleet.ssh("node2", f". {old}/env.sh; sleep 600 >/dev/null 2>&1 & echo $!").stdout.strip()
    in_use = fleet.playbook(PRUNE)
    assert changes(in_use) == 0
    assert in_use.stdout.count(f"process {pid} has it in its environment") == 2
    fleet.root("node2", f"kill {pid}; touch {old}/proof/notes")
    assert "notes was added or changed by hand" in fleet.playbook(PRUNE).stdout
    assert fleet.root("node1", "ls /opt/rankzero/pkgs | cut -d- -f1").split() == ["launcher", "mpich", "proof"]
    fleet.root("node2", f"test -e {old}/proof/notes")
    assert fleet.root("node1", "ls -d /opt/rankzero/generations/*") == first


@pytest.fixture
def rolled_back(fleet):
    assert changes(fleet.playbook(SITE, *UPGRADE, NO_PROOF)) > 0
    assert changes(fleet.playbook(ROLLBACK)) > 0


@pytest.mark.long
@pytest.mark.usefixtures("rolled_back")
def test_verify_fails_when_the_generations_differ(fleet, tmp_path):
    assert changes(fleet.playbook(SITE, *UPGRADE, NO_PROOF, "--limit=node2")) > 0
    message = failure(fleet.playbook(VERIFY, *variables(report=tmp_path / "report")), "node1")
    assert message.startswith("node2: Its generation differs")
    assert "rankzero_mpi" in message
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["result"], report["findings"][0]["host"]) == ("failed", "node2")
    assert "generation" in report["hosts"]["node2"]["differs"]
    assert changes(fleet.playbook(ROLLBACK)) > 0
    proven(fleet.playbook(VERIFY))


@pytest.mark.long
def test_a_trial_and_a_pin_hold_in_the_users_own_environment(fleet_of):
    alone, own = fleet_of([software.builder()]), f"/home/{images.USER}/venv"
    software.virtual_environment(alone, "node1", own, "numpy==1.26.4", owner=images.USER)

    def site(version, **more):
        chosen = {"components": [], "frameworks": [], "python_env": own, "python_requirements": [f"six=={version}"]}
        return alone.playbook(SITE, *variables(**chosen, **more))

    def six(first=":"):
        return alone.ssh("node1", f"{first}; python -c 'import six; print(six.__version__)'").stdout.strip()

    proven(site("1.15.0"))
    old = active(alone, "node1")
    assert "mpi4py allreduce: 2 ranks" in proven(site("1.16.0", switch=False))
    assert (six(), six(". /opt/rankzero/trial/env.sh")) == ("1.15.0", "1.16.0")
    proven(site("1.16.0"))
    assert (six(), six(f". {old}/env.sh")) == ("1.16.0", "1.15.0")
    proven(site("1.17.0"))
    assert changes(alone.playbook(PRUNE)) == 1
    alone.root("node1", f"test ! -e {old}; test $(ls -d /opt/rankzero/pkgs/python-* | wc -l) = 2")
    assert changes(alone.playbook(ROLLBACK)) > 0
    assert six() == "1.16.0"
