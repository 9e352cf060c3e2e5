"""Several operators, stacks and habits on one fleet. The tests build on each other."""

import json

import pytest

from tests.hosts import manifest
from tests.hosts.operations import workplace
from tests.hosts.operations.workplace import AS_BOB, PREFIX, PRUNE, RESTORE, ROLLBACK, SITE, VERIFY, only, release
from tests.hosts.support import changes, failure, proven, variables

NAMES = ["node1", "node2", "node3"]
OTHER = variables(prefix="/opt/other", activation="module")
NO_PROOF = "--skip-tags=proof"


@pytest.fixture(scope="module")
def fleet(fleet_of):
    """The job user's shell is zsh on node2."""
    started = workplace.start(fleet_of, None, None, None, rankzero_conflicts="shadow")
    started.root("node2", "chsh -s /bin/zsh trainer")
    only(started, "node1", "node2")
    return started


@pytest.fixture(scope="module", autouse=True)
def before(fleet):
    return manifest.take(fleet, "node1")


def play(fleet, folder, *arguments, role="mpich", **keywords):
    (folder / "own.json").write_text(
        json.dumps([{"hosts": "mpi_cluster", "gather_facts": False, "roles": [f"rankzero.stack.{role}"], **keywords}])
    )
    return fleet.playbook(str(folder / "own.json"), *arguments)


def works(fleet, output, hosts, prefix=PREFIX):
    user, command = workplace.printed(output)
    return all(workplace.job(fleet, host, user, command, prefix) == hosts for host in hosts)


@pytest.mark.parametrize(("keywords", "named"), [({"strategy": "free"}, "strategy free"), ({"serial": 1}, "`serial`")])
def test_a_play_that_is_out_of_step_is_refused_by_name(fleet, tmp_path, keywords, named):
    done = play(fleet, tmp_path, **keywords)
    assert done.returncode != 0
    assert f"{named} cannot be used" in done.stdout
    fleet.root("node1", "test ! -e /var/lib/rankzero")


def test_a_hostfile_line_with_a_colon_is_explained(fleet, tmp_path):
    (tmp_path / "more.ini").write_text("[mpi_cluster]\nnode9:8 ansible_host=127.0.0.1\n")
    assert "write `node9 rankzero_slots=8`" in failure(fleet.playbook(SITE, "-i", str(tmp_path / "more.ini")), "node9")


def test_a_play_over_another_group_with_a_head_node_called_localhost(fleet, tmp_path):
    """The inventory has no mpi_cluster, and pasted hostfile lines."""
    saved = fleet.inventory.read_text()
    shared = {name: value for name, value in json.loads(saved)["mpi_cluster"]["vars"].items() if "slots" not in name}
    hosts = {"localhost": {"ansible_host": "node1", "ansible_connection": "ssh", "slots": 1}, "node2": {"slots": 1}}
    fleet.inventory.write_text(json.dumps({"workers": {"hosts": hosts, "vars": shared}}))
    try:
        output = proven(play(fleet, tmp_path, hosts="workers"))
        limited = play(fleet, tmp_path, "--limit=node2", hosts="workers")
    finally:
        fleet.inventory.write_text(saved)
    assert "Result: partial. Not part of this run: localhost." in limited.stdout
    assert "C allreduce: 1 rank on 1 host, sum 1, one MPI library in each rank\n    on CPUs\n" in limited.stdout
    assert changes(limited) == 0
    assert works(fleet, output, ["node1", "node2"])
    assert "hostname localhost\n" in fleet.ssh("node2", "ssh -G localhost").stdout


def test_zsh_reads_all_of_env_sh(fleet):
    done = fleet.ssh("node2", "printenv NCCL_SOCKET_IFNAME GLOO_SOCKET_IFNAME")
    assert (done.stdout, done.stderr) == ("=eth0\neth0\n", "")


def test_a_second_operator_keeps_the_job_user_and_gives_it_to_a_new_host(fleet):
    only(fleet, *NAMES)
    output = proven(fleet.playbook(SITE, *AS_BOB))
    assert [workplace.receipt(fleet, name)["user"] for name in NAMES] == ["trainer"] * 3
    assert works(fleet, output, NAMES)


def test_verify_notices_a_host_that_left_the_inventory(fleet):
    only(fleet, "node1", "node2")
    assert failure(fleet.playbook(VERIFY), "node1").startswith("node1: Its hostfile lists node3.")
    assert changes(fleet.playbook(workplace.MEMBERS)) > 0


def test_verify_notices_that_the_first_host_trusts_nobody(fleet):
    """Once by its file, and once by the neighbour that cannot log in although the file is right."""
    fleet.root(
        "node1", "cp -p ~trainer/.ssh/authorized_keys /tmp/keys; sed -i /rankzero/d ~trainer/.ssh/authorized_keys"
    )
    assert "/home/trainer/.ssh/authorized_keys" in failure(fleet.playbook(VERIFY), "node1")
    fleet.root("node1", "cat /tmp/keys > ~trainer/.ssh/authorized_keys")
    fleet.root("node2", f"chmod 644 {PREFIX}/ssh/id_ed25519")
    done = fleet.playbook(VERIFY)
    fleet.root("node2", f"chmod 600 {PREFIX}/ssh/id_ed25519")
    assert failure(done, "node1").startswith("node1: trainer cannot reach this host from node2")


def test_a_file_that_a_crash_has_filled_with_zeros_is_noticed_and_put_back(fleet):
    mpicc = fleet.root("node2", f"readlink -f {PREFIX}/current/mpi/bin/mpicc")
    fleet.root(
        "node2", f"cp -p {mpicc} /tmp/mpicc; shred --iterations=0 --zero --exact {mpicc}; touch -r /tmp/mpicc {mpicc}"
    )
    assert f"{mpicc} was changed" in failure(fleet.playbook(VERIFY), "node2")
    assert changes(fleet.playbook(SITE, NO_PROOF)) > 0
    fleet.root("node2", f"cmp {mpicc} /tmp/mpicc")


def test_two_stacks_that_both_claim_the_system_are_refused(fleet):
    done = fleet.playbook(SITE, *variables(prefix="/opt/other"))
    assert f"The stack in {PREFIX} already has the whole system" in failure(done, "node1")
    fleet.root("node1", "test ! -e /opt/other")


def test_a_colleagues_stack_lives_beside_the_first(fleet):
    assert works(fleet, proven(fleet.playbook(SITE, *OTHER, *AS_BOB)), ["node1", "node2"], "/opt/other")
    assert works(fleet, proven(fleet.playbook(VERIFY)), ["node1", "node2"])


def test_a_rollback_does_not_leave_a_new_host_behind(fleet):
    assert changes(fleet.playbook(SITE, NO_PROOF, *variables(**release(2)))) > 0
    assert changes(fleet.playbook(RESTORE, "-i", _with_node3(fleet), "--limit=node3")) > 0
    only(fleet, *NAMES)
    assert changes(fleet.playbook(SITE, NO_PROOF, *variables(**release(2)))) > 0
    refusal = failure(fleet.playbook(ROLLBACK), "node1")
    assert refusal.startswith("node3: There is no generation to return to")
    assert "--limit" not in refusal
    limited = fleet.playbook(ROLLBACK, "--limit=node1,node2")
    assert failure(limited, "node1").startswith("node3: It cannot be left out of this rollback")
    assert works(fleet, proven(fleet.playbook(SITE)), NAMES)  # the remedy


def _with_node3(fleet):
    (fleet.folder / "node3.ini").write_text("[mpi_cluster]\nnode3\n")
    return str(fleet.folder / "node3.ini")


def test_prune_keeps_a_users_file_whatever_its_date(fleet):
    old = workplace.receipt(fleet, "node1")["previous"]
    fleet.root(
        "node1", f"echo mine > /tmp/old; touch -d 2001-01-01 /tmp/old; mv /tmp/old {old['folders']['toolchain']}/"
    )
    fleet.root("node2", f"echo mine > {old['generation']}/my-job.sh")
    assert changes(fleet.playbook(SITE, NO_PROOF, *variables(**release(3)))) > 0
    assert changes(fleet.playbook(PRUNE)) == 1
    fleet.root("node1", f"test -e {old['folders']['toolchain']}/old")
    fleet.root("node2", f"test -e {old['generation']}/my-job.sh")
    fleet.root("node3", f"test ! -e {old['generation']}; test ! -e {old['folders']['toolchain']}")


def test_the_stacks_are_restored_separately(fleet, before):
    done = fleet.playbook(RESTORE)
    assert "the stack in /opt/other stays" in done.stdout
    fleet.root("node1", f"test ! -e {PREFIX}")
    only(fleet, "node1", "node2")
    assert works(fleet, proven(fleet.playbook(VERIFY, *OTHER)), ["node1", "node2"], "/opt/other")
    assert changes(fleet.playbook(RESTORE)) > 0
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []
