"""The modules and playbooks through Ansible and ssh."""

import json

import pytest

from lab import images
from tests.hosts import manifest, support

HOME = f"/home/{images.USER}"
PACKAGES = ["openmpi-bin", "libopenmpi-dev", "libopenmpi3", "openmpi-common", "protobuf-compiler", "libprotobuf-dev"]
ODD = "/opt/caf\\xe9 'a'\n{{ 7 * 7 }}"


def run(fleet, playbook, *arguments, succeeds=True):
    done = fleet.playbook(playbook, *arguments)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout


def test_debians_open_mpi_makes_way_for_its_mpich_and_comes_back_offline(fleet_of):
    plugins = images.engine.CHECKOUT / "plugins"
    fleet = fleet_of([images.polluted()], options=[f"--volume={plugins}:/run/src/plugins:ro"])
    fleet.root(
        "node1", r"""touch $'/opt/caf\xe9 \'a\'\n{{ 7 * 7 }}'; update-alternatives --set mpi /usr/bin/mpicc.openmpi"""
    )
    before = manifest.take(fleet, "node1")

    prepare = "from plugins.module_utils._journal.preparation import prepare; prepare(['libmpich-dev'], ['/opt/stack'])"
    fleet.root("node1", f'cd /run/src; python3 -Bc "{prepare}"')
    removals = [{"manager": "dpkg", "packages": PACKAGES}, {"manager": "nobody", "paths": ["/usr/local/mpi", ODD]}]
    entries = [{"kind": "link", "path": "/opt/stack/current", "content": ODD}]
    result = support.module(fleet, "node1", "switch", removals=removals, entries=entries)
    assert f"{ODD}, /usr/local/mpi" in result["purged"], result
    assert fleet.root("node1", "readlink -f /usr/bin/mpicc; ls /opt").split() == ["/usr/bin/mpicc.mpich", "stack"]
    assert "libmpi.so.40" not in fleet.root("node1", "ldconfig -p")
    assert "{{ 7 * 7 }}, /usr/local/mpi (purged, " in run(fleet, "rankzero.stack.quarantine")

    # No apt source, list or cached package is left to restore from. cases/ restores with no network at all.
    fleet.root("node1", "mv /etc/apt/sources.list /run/; rm -r /var/lib/apt/lists/*; apt-get clean")
    assert "Would put back dpkg: openmpi-bin" in run(fleet, "rankzero.stack.restore", "--check")
    assert "Put back dpkg: openmpi-bin" in run(fleet, "rankzero.stack.restore")
    fleet.root("node1", "mv /run/sources.list /etc/apt/")
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []

    again = run(fleet, "rankzero.stack.restore")
    assert "There is nothing to undo." in again
    assert "changed=1" not in again


@pytest.fixture
def sharing(fleet_of, tmp_path):
    """Two hosts with one home folder. A bind mount stands in for a network file system."""
    (tmp_path / "home").mkdir()
    fleet = fleet_of([images.base()] * 2, options=[f"--volume={tmp_path}/home:{HOME}"])
    fleet.root("node1", f"cp -r /etc/skel/. {HOME}; cp -r /etc/pam.d {HOME}/mpi; chown -R {images.USER}: {HOME}")
    yield fleet
    fleet.root("node1", f"chown -R root: {HOME}")


def test_what_hosts_share_is_changed_once_and_stays_until_the_last_restores(sharing, tmp_path):
    names = {".bashrc": "guard", ".ssh/config": "start", ".ssh/authorized_keys": "end"}
    blocks = [
        {"kind": "block", "path": f"{HOME}/{name}", "content": "# ours\n", "owner": images.USER, "position": position}
        for name, position in names.items()
    ]
    task = {"rankzero.stack.switch": {"removals": [{"manager": "nobody", "paths": [f"{HOME}/mpi"]}], "entries": blocks}}
    (play := tmp_path / "play.json").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "become": True, "tasks": [task]}])
    )
    count = f"cd {HOME}; grep -hcx '# ours' {' '.join(names)}"
    before = manifest.take(sharing, "node1")

    output = run(sharing, str(play), "--diff")
    assert output.count(f"to the quarantine: {HOME}/mpi") == 1
    assert "+# ours" in output
    assert sharing.root("node1", count).split() == ["1", "1", "1"]
    assert "changed=1" not in run(sharing, str(play))

    assert "stays until the hosts that share it" in run(sharing, "rankzero.stack.restore", "--limit", "node1")
    assert sharing.root("node2", count).split() == ["1", "1", "1"]
    run(sharing, "rankzero.stack.restore")
    assert manifest.differences(before, manifest.take(sharing, "node1")) == []


def test_what_cannot_be_put_back_fails_the_restore_until_it_is_given_up(fleet_of):
    fleet = fleet_of([images.base()])
    fleet.root("node1", "echo old >/opt/mpicc")
    support.module(fleet, "node1", "switch", removals=[{"manager": "nobody", "paths": ["/opt/mpicc"]}], entries=[])
    fleet.root("node1", "echo new >/opt/mpicc")

    output = run(fleet, "rankzero.stack.restore", succeeds=False)
    assert "node1: Not everything could be put back" in output
    assert "/opt/mpicc has appeared since" in output
    assert "Deleted: /opt/mpicc" in run(fleet, "rankzero.stack.quarantine", "-e", "rankzero_quarantine_empty=leftovers")
    assert fleet.root("node1", "cat /opt/mpicc; ls /var/lib/rankzero/quarantine") == "new"
