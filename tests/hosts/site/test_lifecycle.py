"""One fleet with MPI alone, from first run to restore. The tests build on each other."""

import json
import re
from pathlib import Path

import pytest

from tests.hosts import manifest
from tests.hosts.support import broken_protobuf, changes, failure

SITE, VERIFY = "rankzero.stack.site", "rankzero.stack.verify"
HOSTFILE = "cat /opt/rankzero/hostfile"


@pytest.fixture(scope="module")
def before(pair):
    # What a Deep Learning AMI does: another MPI in front, for ssh commands too.
    pair.root(
        "node2", "sed -i '1i export LD_LIBRARY_PATH=/usr/local/mpi/lib PATH=/usr/local/mpi/bin:$PATH' ~trainer/.bashrc"
    )
    return {name: manifest.take(pair, name) for name in ("node1", "node2")}


pytestmark = pytest.mark.usefixtures("before")


def test_a_failed_build_shows_the_first_error_and_leaves_the_hosts_working(pair, tmp_path):
    message = failure(pair.playbook(SITE, "-e", broken_protobuf(tmp_path)), "node1")
    assert "never_declared" in message
    assert "nor_this" not in message
    log = Path(re.search(r"the whole log is (\S+)", message)[1]).read_text()
    assert all(text in log for text in ("harmless", "nor_this", "ended with status"))
    for name in ("node1", "node2"):
        assert "Open MPI" in pair.ssh(name, "mpicc --showme:version").stdout
        assert pair.ssh(name, "protoc --version").returncode == 0


def test_shadow_wins_without_removing_anything(pair):
    cached = pair.root("node2", "ldconfig -p | grep libmpi")
    done = pair.playbook(SITE, "-e", "rankzero_conflicts=shadow")
    assert "Result: proven." in done.stdout, done.stdout
    assert pair.root("node2", "ldconfig -p | grep libmpi") == cached
    pair.root("node2", "test -x /usr/local/mpi/bin/mpicc && test -x /usr/bin/mpicc.openmpi")


def prove_with_preloaded(pair, libraries, *arguments):
    """The launcher hands them to the ranks, so the loader checks, which ask the shell, cannot see them."""
    pair.root("node1", f"echo '-genv LD_PRELOAD {libraries}' > /tmp/hydra.conf")
    pair.ssh("node1", "cp .bashrc /tmp/bashrc; sed -i '1i export HYDRA_CONFIG_FILE=/tmp/hydra.conf' .bashrc")
    done = pair.playbook(VERIFY, "--tags=proof", *arguments)
    pair.ssh("node1", "cat /tmp/bashrc > .bashrc")
    assert "Result: failed." in done.stdout
    return failure(done, "node1")


def test_the_proof_notices_a_second_mpi_although_the_sum_is_right(pair):
    message = prove_with_preloaded(pair, "/opt/rankzero/current/mpi/lib/libmpi.so.12:/usr/local/mpi/lib/libmpi.so.40")
    assert re.search(r"It mapped .*/usr/local/mpi/lib/libmpi.so.40.*; only /opt/rankzero/", message)


def test_the_proof_tells_a_hung_shutdown_and_leaves_no_rank(pair):
    for name in ("node1", "node2"):
        hang = b"#include <unistd.h>\nint MPI_Finalize(void) { for (;;) pause(); }"
        pair.root(name, "gcc -shared -fPIC -x c - -o /tmp/hang.so", stdin=hang)
    assert "its shutdown hung" in prove_with_preloaded(pair, "/tmp/hang.so", "-e", "rankzero_proof_timeout=20")
    pair.root("node2", "timeout 30 sh -c 'while grep -qx allreduce /proc/[0-9]*/comm; do sleep 1; done'")


def test_linkage_notices_a_preloaded_mpi(pair):
    preload = "export LD_PRELOAD=/usr/local/mpi/lib/libmpi.so.40"
    pair.ssh("node2", f"cp .bashrc /tmp/bashrc; sed -i '1i {preload}' .bashrc")
    done = pair.playbook(VERIFY)
    pair.ssh("node2", "cat /tmp/bashrc > .bashrc")
    assert "from /usr/local/mpi/lib/libmpi.so.40" in failure(done, "node2")


def test_verify_names_the_line_that_puts_another_mpi_first(pair):
    pair.ssh("node2", "cp .profile /tmp/profile; echo 'PATH=/usr/local/mpi/bin:$PATH' >> .profile")
    line = pair.ssh("node2", "wc -l < .profile").stdout.strip()
    done = pair.playbook(VERIFY)
    pair.ssh("node2", "cat /tmp/profile > .profile")
    assert f"/home/trainer/.profile:{line} puts /usr/local/mpi/bin in front" in failure(done, "node2")


def test_verify_notices_a_hostfile_that_lost_a_host(pair):
    pair.root("node2", "cp /opt/rankzero/hostfile /tmp/; sed -i /node1/d /opt/rankzero/hostfile")
    done = pair.playbook(VERIFY)
    pair.root("node2", "cat /tmp/hostfile > /opt/rankzero/hostfile")
    assert "does not list the cluster's members" in failure(done, "node2")


def run_role(pair, folder, role, *arguments):
    play = [{"hosts": "mpi_cluster", "gather_facts": False, "roles": [f"rankzero.stack.{role}"]}]
    (folder / "own.json").write_text(json.dumps(play))
    return pair.playbook(str(folder / "own.json"), "--skip-tags=proof", *arguments)


def test_a_component_role_alone_keeps_what_is_set_up_and_purges_nothing(pair, tmp_path):
    assert changes(run_role(pair, tmp_path, "mpich")) == 0


def test_the_purge_role_is_killed_halfway(pair, tmp_path):
    """dpkg's own hook kills the module that called dpkg, and then the one that goes back. The next run picks up."""
    hook = "/etc/dpkg/dpkg.cfg.d/kill"
    kill = b"""test -e /usr/bin/mpicc.openmpi && exit 0  # the hook runs after a trial too
        p=$$; until grep -q python /proc/$p/comm; do p=$(cut -d' ' -f4 /proc/$p/stat); done; kill -9 $p"""
    pair.root("node2", f"cat > /tmp/kill; echo 'post-invoke=sh /tmp/kill' > {hook}", stdin=kill)
    done = run_role(pair, tmp_path, "purge", "--limit=node2")
    pair.root("node2", f"rm {hook}")
    assert "Killed" in done.stdout, done.stdout
    pair.root("node2", "ls /var/lib/rankzero/journal/*.begun; test ! -e /usr/bin/mpicc.openmpi")


def test_limit_purges_one_host_keeps_the_hostfile_and_says_partial(pair):
    hostfile = pair.root("node2", HOSTFILE)
    done = pair.playbook(SITE, "--limit=node2")
    assert "Result: partial. Not part of this run: node1." in done.stdout, done.stdout
    assert "Finish the interrupted step" in done.stdout
    assert pair.root("node2", HOSTFILE) == hostfile
    pair.root("node2", "test ! -e /usr/local/mpi")
    pair.root("node1", "test -e /usr/local/mpi")


def test_restore_undoes_all_of_those_runs(pair, before):
    assert changes(pair.playbook("rankzero.stack.restore")) > 0
    for name, was in before.items():
        assert manifest.differences(was, manifest.take(pair, name)) == []
    assert "No stack is active here" in failure(pair.playbook(VERIFY, "--limit=node1"), "node1")
