"""Hosts, a lock and a store that release 0.2.0 wrote. The tests build on each other."""

import subprocess

import pytest

from lab import checkout
from lab.fleet import ansible_environment
from tests.hosts import manifest
from tests.hosts.operations import workplace
from tests.hosts.operations.workplace import PRUNE, RESTORE, ROLLBACK, SITE, VERIFY, release
from tests.hosts.support import changes, failure, proven, steps, variables

PREFIX = "/opt/earlier"
NAMES = ["node1", "node2"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("earlier")


@pytest.fixture(scope="module")
def fleet(fleet_of, folder):
    return workplace.start(fleet_of, None, None, rankzero_prefix=PREFIX, rankzero_store=str(folder / "store"))


@pytest.fixture(scope="module", autouse=True)
def before(fleet, folder):
    """It installs two generations, and pins the second."""
    found = manifest.take(fleet, "node1")
    environment = {**ansible_environment(), "ANSIBLE_COLLECTIONS_PATH": str(checkout.released(folder))}
    for chosen in (release(2), {"lock": folder / "stack.lock", "write_lock": True, "manage_packages": False}):
        command = ["ansible-playbook", "-i", fleet.inventory, SITE, "--skip-tags=proof", *variables(**chosen)]
        changes(subprocess.run(command, env=environment, input="", capture_output=True, text=True, check=False))
    return found


def job(fleet):
    return workplace.job(fleet, "node2", "trainer", f"mpiexec -f {PREFIX}/hostfile ./program", PREFIX)


def test_verify(fleet):
    proven(fleet.playbook(VERIFY))


def test_a_failed_switch_returns_to_what_it_wrote(fleet, folder):
    with workplace.failing(fleet, "node1", "active"):
        assert "every host went back" in fleet.playbook(SITE, *variables(lock=folder / "stack.lock")).stdout
    assert job(fleet) == NAMES


def test_rollback(fleet):
    assert changes(fleet.playbook(ROLLBACK)) > 0
    assert "toolchain" in workplace.receipt(fleet, "node1", PREFIX)["folders"]
    assert job(fleet) == NAMES


def test_site_follows_its_lock_builds_nothing_and_can_then_see_damage(fleet, folder):
    locked = variables(lock=folder / "stack.lock")
    assert steps(proven(fleet.playbook(SITE, *locked)), "build") == []
    fleet.root("node2", f"test ! -e {PREFIX}/damaged; shred --iterations=0 --zero --exact {PREFIX}/current/proof/pairs")
    assert "pairs was changed" in failure(fleet.playbook(VERIFY), "node2")


def test_prune_keeps_a_users_file_under_a_seal_without_digests(fleet):
    toolchain = workplace.receipt(fleet, "node1", PREFIX)["previous"]["folders"]["toolchain"]
    fleet.root("node1", f"echo mine > {toolchain}/mine; touch -d 2001-01-01 {toolchain}/mine")
    assert changes(fleet.playbook(SITE, "--skip-tags=proof", *variables(**release(3)))) > 0
    assert changes(fleet.playbook(PRUNE)) > 0
    fleet.root("node1", f"test -e {toolchain}/mine")
    fleet.root("node2", f"test ! -e {toolchain}")


def test_restore(fleet, before):
    assert changes(fleet.playbook(RESTORE)) > 0
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []
