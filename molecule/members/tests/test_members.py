"""The tests build on each other."""

import json

import pytest

from tests.hosts import libfabric, manifest
from tests.hosts.support import changes, proven

GROUP = "-e", "rankzero_group=trainers"
JOB = "timeout 60 mpiexec --hostfile /opt/rankzero/hostfile"
KEY = "/opt/rankzero/ssh/id_ed25519"
PROGRAM = b"""#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
int main(void) {
    int size;
    cpu_set_t cores;
    MPI_Init(0, 0);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    sched_getaffinity(0, sizeof cores, &cores);
    printf("%d ranks, %d cores\\n", size, CPU_COUNT(&cores));
    return MPI_Finalize();
}"""


def test_a_users_program_runs_unpinned_on_the_stacks_open_mpi_whatever_the_search_path(fleet, hosts):
    for name, node in hosts.items():
        fleet.root(name, "cat > /tmp/program.c", stdin=PROGRAM)
        node.check_output("mpicc /tmp/program.c -o /tmp/program")
    node, cores = hosts["node1"], hosts["node1"].check_output("nproc")
    assert node.check_output(f"{JOB} /tmp/program").splitlines() == [f"3 ranks, {cores} cores"] * 3
    assert node.check_output("mpiexec -n 1 /tmp/program; /tmp/program").splitlines() == [f"1 ranks, {cores} cores"] * 2
    node.check_output("mkdir /tmp/other; for n in mpi.so.40 open-pal.so.80 pmix.so.2; do touch /tmp/other/lib$n; done")
    assert node.check_output("LD_LIBRARY_PATH=/tmp/other /tmp/program").startswith("1 ranks")


def test_a_remote_rank_gets_the_launchers_search_path(hosts):
    assert hosts["node1"].check_output(f"PATH=/mine:$PATH {JOB} printenv PATH").count("/mine:") == 3


def test_libfabric_has_its_providers_and_keeps_out_of_the_way_of_the_hosts(fleet):
    libfabric.check(fleet, "node2")


def test_doctor_finds_no_error(fleet):
    done = fleet.playbook("rankzero.stack.doctor", *GROUP)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("peer", ["node1", "node2"])
def test_a_member_is_trusted(hosts, peer):
    assert hosts["node3"].check_output(f"ssh -o BatchMode=yes {peer} hostname") == peer.replace("node", "box-")


def test_a_host_that_left_loses_its_place_and_its_trust(fleet):
    inventory = json.loads(fleet.inventory.read_text())
    fleet.inventory.write_text(json.dumps({"trainers": {**inventory["trainers"], "hosts": {"node1": {}, "node2": {}}}}))
    done = fleet.playbook("rankzero.stack.members", *GROUP)
    verified = fleet.playbook("rankzero.stack.verify", *GROUP)
    fleet.inventory.write_text(json.dumps(inventory))
    assert changes(done) > 0
    assert "Lost: node3 (it left the inventory)" in done.stdout
    assert "2 ranks on 2 hosts" in proven(verified)
    assert "Permission denied" in fleet.ssh("node3", "ssh -o BatchMode=yes node1 true").stderr
    members_key = fleet.root("node2", f"cat {KEY}") + "\n"
    fleet.root("node3", "install -o trainer -m 600 /dev/stdin /tmp/key", stdin=members_key.encode())
    assert "Permission denied" in fleet.ssh("node3", "ssh -o BatchMode=yes -i /tmp/key node1 true").stderr


def test_restore_brings_the_earlier_open_mpis_back(fleet, hosts):
    assert changes(fleet.playbook("rankzero.stack.restore", *GROUP)) > 0
    for name in hosts:
        before = json.loads((fleet.folder / f"{name}.before.json").read_text())
        assert manifest.differences(before, manifest.take(fleet, name)) == []
