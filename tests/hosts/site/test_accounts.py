"""Other accounts than the lab's usual one."""

import pytest

from lab import images
from tests.hosts import manifest
from tests.hosts.support import changes

pytestmark = pytest.mark.long

ROOT_WITHOUT_SUDO = """
cp -r ~trainer/.ssh /root/
rm /usr/bin/sudo
echo 'umask 077' >> /root/.bashrc
"""


def test_root_without_sudo_sets_up_a_zsh_user_with_a_shared_home(fleet_of, tmp_path):
    """One folder mounted in both containers stands in for a home on NFS."""
    image = images.derived("zsh", images.polluted(), "apt-get install --yes --no-install-recommends zsh")
    variables = {
        "ansible_user": "root",
        "rankzero_user": "zed",
        "rankzero_components": [],
        "rankzero_prefix": "/srv/a/b",
    }
    fleet = fleet_of([image] * 2, options=["--volume", f"{tmp_path}:/home/zed"], variables=variables)
    names = ("node1", "node2")
    for name in names:
        fleet.root(name, f"{ROOT_WITHOUT_SUDO}useradd -u 2000 -p '*' -s /bin/zsh -d /home/zed zed; chown zed /home/zed")
    before = {name: manifest.take(fleet, name) for name in names}
    done = fleet.playbook("rankzero.stack.site")
    assert "Result: proven." in done.stdout, done.stdout
    assert changes(fleet.playbook("rankzero.stack.site")) == 0
    assert changes(fleet.playbook("rankzero.stack.restore")) > 0
    for name in names:
        assert manifest.differences(before[name], manifest.take(fleet, name)) == []
