"""restore, with no way out to a network, after the whole of site."""

import json

from tests.hosts import manifest

_APT_IS_CUT_OFF = "apt-get clean; rm -rf /var/lib/apt/lists/*; ! apt-get --error-on=any -oAcquire::Retries=0 update"


def test_the_hosts_are_as_they_were_before_site(fleet, has_apt):
    names = ("node1", "node2")
    # ssh has to go on working, so only the packages' origins are taken away: no name resolves, and apt has no cache.
    for name in names:
        fleet.root(name, "cp /etc/resolv.conf /tmp/resolv.conf; : > /etc/resolv.conf")
        fleet.root(name, _APT_IS_CUT_OFF if has_apt else "dnf clean all; ! dnf --setopt=retries=1 makecache")
    done = fleet.playbook("rankzero.stack.restore")
    assert done.returncode == 0, done.stdout
    for name in names:
        fleet.root(name, "cat /tmp/resolv.conf > /etc/resolv.conf")
        before = json.loads((fleet.folder / f"{name}.before.json").read_text())
        assert len(before) > 10_000
        assert manifest.differences(before, manifest.take(fleet, name)) == []
    shown = fleet.ssh("node2", "mpiexec --version || mpicc --showme:version || /usr/lib64/openmpi/bin/mpiexec -V")
    assert "Open MPI" in shown.stdout.replace("RTE", " MPI")
