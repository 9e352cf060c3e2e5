"""A proof that cannot succeed ends in time, leaves nothing running, and names who is at fault."""

import re
import threading

import pytest

from lab import engine
from tests.hosts import stand_ins
from tests.hosts.support import failure, proven, variables

pytestmark = pytest.mark.long

SITE, VERIFY = "rankzero.stack.site", "rankzero.stack.verify"
NAMES = ("node1", "node2", "node3")
# The same address on every host, as Docker leaves it, and with the default route.
DOCKER = """
ip link add docker0 type bridge; ip address add 172.17.0.1/16 dev docker0; ip link set docker0 up
ip route del default; ip route add default via 172.17.0.2
"""
# Preloaded, it turns each rank of the C allreduce into a shell script.
INSTEAD = """
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <unistd.h>
__attribute__((constructor)) static void at_start(void) {
  if (!strcmp(program_invocation_short_name, "allreduce")) execl("/bin/sh", "sh", "/srv/instead.sh", NULL);
}
"""
STRAYS = "grep -lxE 'allreduce|hydra_pmi_proxy|orted|mpiexec|mpirun' /proc/[0-9]*/comm || true"


@pytest.fixture(scope="module", params=["mpich", "hpcx"])
def trio(request, fleet_of, equipped):
    """HPC-X is the stand-in."""
    own = {"rankzero_components": [], "rankzero_slots": 1, "rankzero_mpi": request.param}
    own |= {"rankzero_hpcx_source": str(stand_ins.hpcx_archive()), "rankzero_proof_timeout": 20}
    fleet = fleet_of([equipped] * 3, options=["--cap-add", "NET_ADMIN"], variables=own)
    proven(fleet.playbook(SITE))
    for name in NAMES:
        fleet.root(name, DOCKER)
    return fleet


@pytest.fixture
def firewall(trio):
    def add(name, rule):
        chain = "chain in { type filter hook input priority 0; iif lo accept; ct state established accept; %s; }"
        trio.root(name, "nft -f -", stdin=f"table inet test {{\n{chain % rule}\n}}\n".encode())

    yield add
    for name in NAMES:
        trio.root(name, "nft flush ruleset")


def fault(fleet, alive=NAMES):
    message = failure(fleet.playbook(SITE, "--tags=proof"), "node1")
    assert [fleet.root(name, STRAYS) for name in alive] == [""] * len(alive)
    return message


def test_a_port_range_is_kept_to_and_docker0_is_avoided(trio, firewall):
    for name in NAMES:
        firewall(name, "tcp dport != { 22, 50000-50050 } drop")
    assert fault(trio).startswith("node1, node2, node3: C allreduce failed: the hosts block each other's ports.")
    assert "MPI over TCP (eth0)" in proven(trio.playbook(SITE, *variables(port_range="50000-50050")))


def test_one_hosts_firewall(trio, firewall):
    firewall("node3", "tcp dport != 22 drop")
    message = fault(trio)
    assert message.startswith("node3: C allreduce failed: no other host reaches its ports.")
    assert re.search(r"node1 to node3, [\d.]+ port 50000: timed out", message)


def test_a_blocked_pair(trio, firewall):
    firewall("node3", f"ip saddr {trio.root('node2', 'hostname -i').split()[0]} tcp dport != 22 reject")
    assert fault(trio).startswith("node2 and node3: C allreduce failed: the way between these two is blocked.")


def test_a_start_up_file_that_chooses_the_wrong_interface(trio):
    wrong = "export UCX_NET_DEVICES=docker0 HYDRA_IFACE=docker0 OMPI_MCA_oob_tcp_if_include=docker0"
    trio.ssh("node1", f"cp .bashrc /tmp/bashrc; sed -i '1i {wrong}' .bashrc")
    try:
        message = fault(trio)
    finally:
        trio.ssh("node1", "cat /tmp/bashrc > .bashrc")
    assert re.match(r"(?s)node1: .*chooses another interface.* is docker0 .* through eth0", message)


def test_a_variable_that_chooses_an_interface_which_leads_nowhere(trio, tmp_path):
    trio.root("node2", "ip link add island type bridge; ip address add 192.0.2.7/24 dev island; ip link set island up")
    for name in ("node1", "node3"):
        trio.root(name, "ip route add unreachable 192.0.2.0/24")
    (tmp_path / "more.ini").write_text("[mpi_cluster]\nnode2 rankzero_interface=island\n")
    message = failure(trio.playbook(SITE, "-i", str(tmp_path / "more.ini")), "node1")
    assert re.match(r"(?s)node2: trainer cannot reach this host.*192.0.2.7 on island", message)
    proven(trio.playbook(SITE))


def test_a_slow_host_stands_out(trio):
    trio.root("node2", "tc qdisc add dev eth0 root tbf rate 80mbit burst 128kb latency 200ms")
    done = trio.playbook(VERIFY, "--tags=proof", *variables(measure_pairs=True, proof_timeout=90))
    trio.root("node2", "tc qdisc del dev eth0 root")
    assert "Pairs of hosts: 3 measured" in proven(done)
    assert re.findall(r"outlier: (\w+ and \w+)", done.stdout) == ["node1 and node2", "node2 and node3"]
    assert "node2 is slow to every other host" in done.stdout


def replace_program(fleet, name, script):
    """Through the loader, since a changed file of the stack would be noticed before the proof."""
    fleet.root(name, "gcc -shared -fPIC -x c - -o /srv/instead.so", stdin=INSTEAD.encode())
    fleet.root(name, "cat > /srv/instead.sh; echo /srv/instead.so > /etc/ld.so.preload", stdin=script.encode())


@pytest.mark.parametrize(
    ("script", "problem"), [("exit 3", "ended with status"), ("exec sleep 100", "did not end within 20 s")]
)
def test_a_rank_that_crashes_or_hangs_on_one_host(trio, script, problem):
    replace_program(trio, "node2", script)
    try:
        message = fault(trio)
    finally:
        trio.root("node2", "rm /etc/ld.so.preload")
    assert message.startswith(f"node2: C allreduce {problem}")


def test_a_host_that_dies_during_the_proof(trio):
    """Its ranks are held back until it has gone."""
    replace_program(trio, "node3", "touch /tmp/started; sleep 100")

    def die():
        trio.root("node3", "timeout 120 sh -c 'until [ -e /tmp/started ]; do sleep 0.1; done'")
        engine.run("kill", trio.container("node3"))

    killer = threading.Thread(target=die)
    killer.start()
    message = fault(trio, alive=("node1", "node2"))
    killer.join()
    assert message.startswith("node3: It stopped answering during C allreduce.")
