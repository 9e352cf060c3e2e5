"""One fleet whose job user does not exist yet, as hosts join and leave. The tests build on each other."""

import json

import pytest

from tests.hosts import manifest
from tests.hosts.support import changes, failure, proven, variables

pytestmark = pytest.mark.long

SITE, VERIFY = "rankzero.stack.site", "rankzero.stack.verify"
NAMES = ("node1", "node2", "node3")
KEY = "/opt/rankzero/ssh/id_ed25519"
# useradd's backups and lock, which it replaces at each use.
BOOKKEEPING = ("/etc/passwd-", "/etc/group-", "/etc/shadow-", "/etc/gshadow-", "/etc/subuid-", "/etc/subgid-", ".pwd")


@pytest.fixture(scope="module")
def trio(fleet_of, equipped):
    """A container cannot raise its limit on locked memory, so a distinctive lower one is asked for."""
    own = {"rankzero_components": [], "rankzero_user": "mpi", "rankzero_memlock": 7777, "rankzero_slots": 1}
    fleet = fleet_of([equipped] * 3, variables=own)
    fleet.root("node2", "useradd --uid 2000 earlier")
    return fleet


@pytest.fixture(scope="module", autouse=True)
def before(trio):
    return {name: manifest.take(trio, name) for name in NAMES}


def only(fleet, *names):
    inventory = json.loads(fleet.inventory.read_text())
    inventory["mpi_cluster"]["hosts"] = {name: {} for name in names}
    fleet.inventory.write_text(json.dumps(inventory))


def as_mpi(fleet, name, command):
    return fleet.ssh(name, f"sudo -u mpi -i -- {command}")


def test_the_user_is_refused_if_users_are_not_managed(trio):
    done = trio.playbook(SITE, "--limit=node1", *variables(manage_user=False))
    assert "There is no user 'mpi'" in failure(done, "node1")


def test_check_mode_plans_the_user_and_creates_none(trio, before):
    done = trio.playbook(SITE, "--check", "--diff")
    assert changes(done) > 0
    assert "create the user mpi with the uid 2001" in done.stdout
    assert manifest.differences(before["node1"], manifest.take(trio, "node1")) == []


def test_a_new_user_has_one_uid_and_its_limit_holds_over_ssh(trio):
    only(trio, "node1", "node2")
    done = trio.playbook(SITE, "-vvv", "--diff")
    proven(done)
    assert as_mpi(trio, "node1", "ssh node2 'id -u; ulimit -l'").stdout.split() == ["2001", "7777"]
    assert as_mpi(trio, "node2", "ssh node1 'id -u; ulimit -l'").stdout.split() == ["2001", "7777"]
    assert trio.root("node1", f"sed -n 4p {KEY}") not in done.stdout + done.stderr
    assert trio.root("node1", "cd /opt/rankzero; cat hostfile hostfile.mpich hostfile.openmpi").split("\n") == [
        *("node1:1", "node2:1") * 2,
        *("node1 slots=1", "node2 slots=1"),
    ]


def test_the_proof_notices_a_limit_that_does_not_hold(trio):
    trio.root("node2", "echo 'mpi - memlock 64' > /etc/security/limits.d/zzz.conf")
    done = trio.playbook(VERIFY, "--tags=proof")
    trio.root("node2", "rm /etc/security/limits.d/zzz.conf")
    assert failure(done, "node1").startswith("node2: Its limit on locked memory does not hold over ssh.")


def test_a_host_joins_and_its_user_gets_the_same_uid(trio):
    only(trio, *NAMES)
    assert "3 ranks on 3 hosts" in proven(trio.playbook(SITE))
    assert as_mpi(trio, "node2", "ssh node3 id -u").stdout == "2001\n"


def test_a_host_that_left_loses_its_trust_and_no_key_works_from_there(trio):
    only(trio, "node1", "node2")
    assert "2 ranks on 2 hosts" in proven(trio.playbook(SITE))
    assert "Permission denied" in as_mpi(trio, "node3", "ssh -o BatchMode=yes node1 true").stderr
    members_key = trio.root("node2", f"cat {KEY}") + "\n"
    trio.root("node3", "install -o mpi -m 600 /dev/stdin /tmp/key", stdin=members_key.encode())
    assert "Permission denied" in as_mpi(trio, "node3", "ssh -o BatchMode=yes -i /tmp/key node1 true").stderr


def test_keys_are_rotated_and_the_old_ones_stop_working(trio):
    trio.root("node2", f"install -o mpi -m 600 {KEY} /tmp/old")
    with_old = (
        "ssh -F /dev/null -o BatchMode=yes -o UserKnownHostsFile=/opt/rankzero/ssh/known_hosts -i /tmp/old node1 id"
    )
    assert as_mpi(trio, "node2", with_old).returncode == 0
    proven(trio.playbook(SITE, *variables(rotate_keys=True)))
    assert "Permission denied" in as_mpi(trio, "node2", with_old).stderr
    assert changes(trio.playbook(SITE, "--skip-tags=proof")) == 0


def test_a_changed_host_key_is_not_accepted(trio):
    trio.root("node2", "cp -a /etc/ssh /tmp/ssh; rm /etc/ssh/ssh_host_*; ssh-keygen -A")
    refused = trio.root("node1", "runuser -u mpi -- ssh node2 true 2>&1 || true")
    trio.root("node2", "cp -a /tmp/ssh/ssh_host_* /etc/ssh/")
    assert "Host key verification failed" in refused


def test_names_and_limits_can_be_left_alone(trio):
    proven(trio.playbook(SITE, *variables(manage_names=False, manage_limits=False)))
    trio.root("node1", "test ! -e /etc/security/limits.d/zz-rankzero.conf; ! grep -w node2 /etc/hosts")
    assert trio.root("node1", "cat /opt/rankzero/hostfile").endswith(f"{trio.root('node2', 'hostname -i')}:1")


def test_restore_takes_the_user_away_unless_it_has_files(trio, before):
    only(trio, *NAMES)
    as_mpi(trio, "node3", "touch results.csv")
    done = trio.playbook("rankzero.stack.restore")
    assert changes(done) > 0
    assert "the user mpi stays, since /home/mpi holds files of its own" in done.stdout
    for name in ("node1", "node2"):
        differences = manifest.differences(before[name], manifest.take(trio, name))
        assert [line for line in differences if not any(file in line for file in BOOKKEEPING)] == []
