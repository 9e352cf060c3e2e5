"""Prove first, and switch as one. The tests build on each other."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts import manifest
from tests.hosts.operations import workplace
from tests.hosts.operations.workplace import PREFIX, PRUNE, RESTORE, RIGHT, SITE, SOLVER, VERIFY, failing, release
from tests.hosts.support import changes, failure, module, proven, variables

NAMES = ("node1", "node2")
HOLD_DPKG = """setsid python3 -c "
import fcntl, os, time
fcntl.lockf(lock := open('/var/lib/dpkg/lock-frontend', 'w'), fcntl.LOCK_EX)
open('/tmp/held', 'w')
while os.path.exists('/tmp/held'): time.sleep(0.2)
" </dev/null >/dev/null 2>&1 &
until [ -e /tmp/held ]; do sleep 0.1; done"""
# Ends sshd and its sessions as soon as the condition holds.
FALL_SILENT = """setsid bash -c 'until {}; do sleep 0.02; done
kill -9 $(grep -lx sshd /proc/[0-9]*/comm | cut -d/ -f3)' </dev/null >/dev/null 2>&1 &"""


@pytest.fixture(scope="module")
def fleet(fleet_of):
    started = workplace.start(fleet_of, "stray", "packaged")
    started.root("node2", "apt-get install --yes --no-install-recommends python3-mpi4py")
    return started


@pytest.fixture(scope="module", autouse=True)
def before(fleet):
    return {name: manifest.take(fleet, name) for name in NAMES}


def outside_the_prefix(fleet, before):
    differences = (line for name in NAMES for line in manifest.differences(before[name], manifest.take(fleet, name)))
    return [line for line in differences if not line.startswith(f"'{PREFIX}")]


def active(fleet):
    return [fleet.root(name, f"readlink {PREFIX}/current || true") for name in NAMES]


def allreduces(fleet):
    return fleet.root("node2", "cat /tmp/ranks; rm /tmp/ranks").split()


def test_a_first_run_whose_proof_fails_purges_and_activates_nothing(fleet, before):
    with failing(fleet, "node2", "trial"):
        done = fleet.playbook(SITE)
    assert failure(done, "node1").startswith("node2: C allreduce ended with status")
    assert (
        f"Nothing was purged or activated.\n  left until restore on node1, node2: the builds in {PREFIX}" in done.stdout
    )
    assert (active(fleet), outside_the_prefix(fleet, before), allreduces(fleet)) == (["", ""], [], ["trial"])


def test_a_failure_after_the_switch_takes_every_host_back(fleet, before, tmp_path):
    with failing(fleet, "node2", "active"):
        done = fleet.playbook(SITE, *variables(report=tmp_path / "report"))
    assert failure(done, "node1").startswith("node2: C allreduce ended with status")
    assert "The switch failed, and every host went back." in done.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["result"], report["switch"]["state"], report["hosts"]["node1"]["purged"]) == ("failed", "undone", [])
    assert (active(fleet), outside_the_prefix(fleet, before), allreduces(fleet)) == (["", ""], [], ["trial", "active"])


def test_the_wait_for_dpkgs_lock_is_bounded(fleet):
    fleet.root("node1", HOLD_DPKG)
    removals = [{"manager": "dpkg", "packages": ["libopenmpi-dev"]}]
    result = module(fleet, "node1", "switch", removals=removals, entries=[], patience=2)
    assert "dpkg is locked" in result["msg"]
    assert "has waited 2 s" in result["msg"]


def test_no_host_switches_while_one_waits_for_dpkg(fleet):
    """node1 still has the lock of the test before. It is let go some seconds after the rehearsal has begun there."""
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(fleet.playbook, SITE)
        has_begun = "until ls /tmp | grep -q stack.switch_payload; do sleep 0.2; done"
        fleet.root("node1", f"timeout 200 sh -c '{has_begun}'; sleep 3")
        assert (run.done(), active(fleet)) == (False, ["", ""])
        fleet.root("node1", "rm /tmp/held")
    output = proven(run.result())
    assert "Switched, and checked again with a C allreduce." in output
    assert allreduces(fleet) == ["trial", "active"]
    assert "leave other users their MPI (Open MPI in /usr" in output


def test_a_run_with_nothing_to_change_rehearses_no_switch_and_launches_one_allreduce(fleet):
    done = fleet.playbook(SITE, "-vvv")
    assert changes(done) == 0
    assert set(re.findall(r"Using module file .*/(\w+)\.py", done.stdout)) == {
        "host_info",
        "examine_stack",
        "launch_ranks",
    }
    assert allreduces(fleet) == ["active"]


def test_a_file_that_only_the_switch_looks_at_is_still_put_back(fleet):
    script = f"{PREFIX}/modulefiles/rankzero"
    written = fleet.root("node2", f"cat {script}; echo 'setenv EDITED 1' >> {script}")
    assert changes(fleet.playbook(SITE, "--skip-tags=verify")) > 0
    assert fleet.root("node2", f"cat {script}") == written


@pytest.mark.parametrize("host", NAMES)
def test_other_users_keep_their_launcher(fleet, host):
    assert workplace.carols_ranks(fleet, host) == RIGHT


@pytest.mark.parametrize("host", NAMES)
@pytest.mark.parametrize("launcher", ["mpirun", "mpiexec.hydra", "$MPI_HOME/bin/mpiexec"])
def test_the_stacks_launcher_never_starts_worlds_of_one(fleet, host, launcher):
    status, output = workplace.login(fleet, host, "trainer", f"{launcher} -n 2 {SOLVER}")
    assert (status != 0, workplace.ranks(output)) == (True, []), output
    assert "This program is linked to Open MPI, but was started by MPICH's mpiexec" in output


def test_the_same_holds_for_debians_mpi4py(fleet):
    script = "from mpi4py.MPI import COMM_WORLD as world; print(f'rank {world.rank} of {world.size}')"
    command = f'mpirun -n 2 /usr/bin/python3 -c "{script}"'
    assert (
        workplace.ranks(workplace.login(fleet, "node2", "carol", command.replace("-n", "--oversubscribe -n"))[1])
        == RIGHT
    )
    status, output = workplace.login(fleet, "node2", "trainer", command)
    assert (status != 0, workplace.ranks(output), "linked to Open MPI" in output) == (True, [], True), output


def test_a_failed_upgrade_leaves_the_job_user_the_key_and_the_cluster(fleet):
    was = active(fleet)
    with failing(fleet, "node1", "active"):
        done = fleet.playbook(SITE, *variables(**release(1), user="bob"))
    assert "make bob the job user: trainer loses" in done.stdout
    assert "every host went back" in done.stdout
    assert active(fleet) == was
    assert workplace.job(fleet, "node2", "trainer", f"mpiexec -f {PREFIX}/hostfile ./program") == list(NAMES)


def test_a_host_that_falls_silent_in_the_switch_is_settled_by_the_next_run(fleet):
    was = active(fleet)
    fleet.root("node2", FALL_SILENT.format(f"[ $(readlink {PREFIX}/current) != {was[1]} ]"))
    done = fleet.playbook(SITE, *variables(**release(1)))
    fleet.root("node2", "/usr/sbin/sshd")
    assert done.returncode != 0
    assert "every host but node2 went back.\nThe switch is still open on node2." in done.stdout, done.stdout
    assert [now == earlier for now, earlier in zip(active(fleet), was)] == [True, False]
    assert "Its switch is not settled" in failure(fleet.playbook(VERIFY), "node2")
    assert "That is now undone." in proven(fleet.playbook(SITE))
    assert active(fleet) == was
    assert workplace.receipt(fleet, "node2")["previous"] is None


@pytest.mark.long
def test_a_host_that_misses_the_verdict_keeps_its_switch_as_the_others_did(fleet):
    proven(fleet.playbook(SITE))  # `make test-long` leaves out the tests above
    fleet.root("node2", "rm /tmp/ranks")
    # After the last allreduce and the test of the ports, only the verdict is left.
    ended = "grep -qs active /tmp/ranks && sleep 0.1 && ! grep -qx python3 /proc/[0-9]*/comm"
    hold = "flock /var/lib/rankzero/lock sh -c 'touch /tmp/held; while [ -e /tmp/held ]; do sleep 0.2; done'"
    fleet.root("node2", f'setsid bash -c "until {ended}; do sleep 0.02; done; {hold}" </dev/null >/dev/null 2>&1 &')
    done = fleet.playbook(SITE, *variables(**release(2)))
    fleet.root("node2", "rm /tmp/held; flock /var/lib/rankzero/lock true")
    assert "The switch is still open on node2." in done.stdout, done.stdout
    assert "may need the earlier generation" in failure(fleet.playbook(PRUNE), "node2")
    was = active(fleet)
    assert "That is now kept." in proven(fleet.playbook(SITE, *variables(**release(2))))
    assert active(fleet) == was


@pytest.mark.long
def test_under_open_mpi_a_program_of_another_mpi_fails_with_the_cause(fleet):
    proven(fleet.playbook(SITE, *variables(**release(1))))
    status, output = workplace.login(fleet, "node2", "trainer", f"mpiexec -n 2 {SOLVER}")
    assert (status != 0, f"{SOLVER} is linked to /usr/lib/" in output) == (True, True), output
    debian = "apt-get download libmpich12 libmpich-dev && for each in *.deb; do dpkg-deb --extract $each .; done"
    build = "lib=$(echo $PWD/usr/lib/*-gnu); gcc /srv/solver.c -o solver -I usr/include/*/mpich $lib/libmpich.so.12"
    build += " -Wl,-rpath,$lib"
    fleet.root("node2", f"mkdir /tmp/mpich; cd /tmp/mpich; {debian}; {build}")
    status, output = workplace.login(fleet, "node2", "trainer", "mpiexec -n 2 sh -c 'exec /tmp/mpich/solver'")
    assert (status != 0, workplace.ranks(output)) == (True, []), output
    assert "this is an MPICH program under the Open MPI of rankzero.stack" in output


def test_restore_undoes_it_all_and_says_what_it_left(fleet, before):
    done = fleet.playbook(RESTORE)
    assert changes(done) > 0
    assert "MB are left in /var/lib/rankzero/quarantine" in done.stdout
    assert [line for name in NAMES for line in manifest.differences(before[name], manifest.take(fleet, name))] == []
    assert "rankzero.stack.quarantine -e rankzero_quarantine_empty=leftovers" in done.stdout
    assert changes(fleet.playbook("rankzero.stack.quarantine", "-e", "rankzero_quarantine_empty=leftovers")) > 0
    assert fleet.root("node1", "ls /var/lib/rankzero/quarantine") == ""
