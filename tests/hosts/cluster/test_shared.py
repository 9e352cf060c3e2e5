"""Other people's machines. A folder mounted in both containers stands in for a file server."""

import pytest

from lab import images
from tests.hosts import manifest
from tests.hosts.support import changes, failure, proven, variables

pytestmark = pytest.mark.long

SITE, RESTORE = "rankzero.stack.site", "rankzero.stack.restore"
NAMES = ("node1", "node2")
WHICH = "command -v mpiexec"


def changed_paths(fleet, name, before):
    return [line.split("'")[1] for line in manifest.differences(before, manifest.take(fleet, name))]


def test_module_needs_no_root_and_writes_a_shared_prefix_once(fleet_of, equipped, tmp_path):
    own = {"rankzero_components": [], "rankzero_activation": "module", "rankzero_prefix": "/shared/stack"}
    fleet = fleet_of([equipped] * 2, options=["--volume", f"{tmp_path}:/shared"], variables=own)
    for name in NAMES:
        fleet.root(name, "rm /usr/bin/sudo; chown trainer /shared")
    before = manifest.take(fleet, "node2")
    output = proven(fleet.playbook(SITE))
    assert "share /shared/stack, which node1 writes" in output
    assert [line for line in output.splitlines() if line.startswith("changed: [node2] =>")] == []
    mine = ("/home/trainer/.ssh/", "/home/trainer/.local", "/shared")
    assert [path for path in changed_paths(fleet, "node2", before) if not path.startswith(mine)] == []
    assert fleet.ssh("node2", f"bash -lc '{WHICH}'").stdout == ""
    job = "module use /shared/stack/modulefiles; module load rankzero; mpiexec -f /shared/stack/hostfile -ppn 1 -n 2"
    unload = f"module unload rankzero; {WHICH}; printenv HYDRA_IFACE"
    done = fleet.ssh("node2", f"bash -lc '{job} /shared/stack/current/proof/allreduce; echo END; {unload}'")
    assert (done.stdout.count("sum=3 "), done.stdout.partition("END")[2]) == (2, "\n"), done
    assert changes(fleet.playbook(SITE, "--skip-tags=proof")) == 0
    assert changes(fleet.playbook(RESTORE)) > 0
    assert list(tmp_path.iterdir()) == []
    assert [path for path in changed_paths(fleet, "node2", before) if "/.local" not in path] == []


def test_one_user_has_two_stacks_without_root(fleet_of, equipped):
    fleet = fleet_of([equipped] * 2, variables={"rankzero_components": [], "rankzero_activation": "module"})
    first, second = (variables(prefix=f"/home/trainer/{name}") for name in ("first", "second"))
    for name in NAMES:
        fleet.root(name, "rm /usr/bin/sudo")
    proven(fleet.playbook(SITE, *first))
    proven(fleet.playbook(SITE, *second))
    assert changes(fleet.playbook(RESTORE, *second)) > 0
    fleet.root("node1", "test ! -e /home/trainer/second")
    proven(fleet.playbook("rankzero.stack.verify", *first))


def test_user_changes_nothing_for_anyone_else(fleet_of):
    fleet = fleet_of([images.polluted()] * 2, variables={"rankzero_components": [], "rankzero_activation": "user"})
    # A stale cache, which a careless ldconfig would change.
    fleet.root("node1", "gcc -shared -x c /dev/null -Wl,-soname,libnew.so.1 -o /usr/local/lib/libnew.so.1")
    before = manifest.take(fleet, "node1")
    assert "Nothing may be purged" in failure(
        fleet.playbook(SITE, "-l", "node1", *variables(conflicts="purge")), "node1"
    )
    proven(fleet.playbook(SITE))
    mine = ("/home/trainer/", "/opt/rankzero")
    assert [path for path in changed_paths(fleet, "node1", before) if not path.startswith(mine)] == []
    assert fleet.ssh("node1", WHICH).stdout.startswith("/opt/rankzero/")
    assert fleet.root("node1", f"bash -lc '{WHICH}'") == "/usr/local/mpi/bin/mpiexec"
    assert changes(fleet.playbook(RESTORE)) > 0
    assert changed_paths(fleet, "node1", before) == []


def test_root_sets_up_a_new_user_on_a_shared_prefix_and_home(fleet_of, equipped, tmp_path):
    mounts = [option for name in ("srv", "mnt") for option in ("--volume", f"{tmp_path / name}:/{name}")]
    for name in ("srv", "mnt"):
        (tmp_path / name).mkdir()
    own = {"rankzero_components": [], "rankzero_user": "mpi", "rankzero_prefix": "/srv/stack"}
    fleet = fleet_of([equipped] * 2, options=mounts, variables=own)
    fleet.root("node1", "cp -a /home/trainer /mnt/")
    for name in NAMES:
        fleet.root(name, "mv /home /home.local; ln -s /mnt /home")
    proven(fleet.playbook(SITE))
    assert "/srv/stack/generations/" in fleet.root("node2", "ldconfig -p | grep libmpi.so.12")
    assert changes(fleet.playbook(SITE, "--skip-tags=proof")) == 0
    assert "It cannot be left out" in failure(fleet.playbook(SITE, "--limit=node2"), "node2")
    assert changes(fleet.playbook(RESTORE)) > 0
    assert list((tmp_path / "srv").iterdir()) == []
