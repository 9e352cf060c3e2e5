"""The example's user data, in a container that is then committed: a stand-in for an AMI. MPI alone, on the CPU."""

import json
import shlex
import subprocess
import sys

import pytest

from lab import engine, images
from lab.fleet import ansible_environment
from tests.hosts import servers
from tests.hosts.support import changes, proven, steps, variables

STACK = {
    "rankzero_user": images.USER,
    "rankzero_components": [],
    "rankzero_accelerator": "cpu",
    "rankzero_gpu_architectures": [],
}


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    """Engine options with which a host has the collection, and the wheels that its pip would download."""
    folder = tmp_path_factory.mktemp("media")
    folder.chmod(0o755)
    wheels = ["--only-binary=:all:", "--python-version=3.11", f"--dest={folder}", "ansible-core<2.20", "mpich==5.0.2"]
    subprocess.run([sys.executable, "-m", "pip", "download", *wheels], check=True)
    build = ["ansible-galaxy", "collection", "build", "--output-path", folder, engine.CHECKOUT]
    subprocess.run(build, env=ansible_environment(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return ["--volume", f"{folder}:/mnt:ro"]


def boot(fleet, host, chosen, settings=""):
    """In as bare an environment as cloud-init's."""
    bare = f"PATH=$PATH PIP_NO_INDEX=1 PIP_FIND_LINKS=/mnt COLLECTION=$(echo /mnt/rankzero-stack-*.tar.gz) {settings}"
    start = f"cat > /tmp/user-data; env -i {bare} bash /tmp/user-data -e {shlex.quote(json.dumps(chosen))}"
    return fleet.root(host, start, stdin=(engine.CHECKOUT / "examples/ec2/user-data.sh").read_bytes())


@pytest.fixture
def baked(fleet_of, media):
    builder = fleet_of([images.polluted()], options=media)
    boot(builder, "node1", STACK)
    identity = "-e $(hostname) -e $(hostname -I) -e $(cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub)"
    ours = "/opt/rankzero /var/lib/rankzero /var/cache/rankzero /home /etc/bash.bashrc"
    assert builder.root("node1", f"grep -rlIwF {identity} {ours} || :; find /opt/rankzero -name 'hostfile*'") == ""
    assert "MPICH" in builder.ssh("node1", "mpichversion").stdout
    assert builder.root("node1", "grep -rlI '^-----BEGIN OPENSSH PRIVATE KEY' /opt /home /root /var/tmp || :") == ""
    builder.root("node1", "rm /etc/ssh/ssh_host_* /run/sshd.pid")  # on EC2, cloud-init renews the host keys
    image = f"{images.polluted()}-baked"
    engine.run("commit", builder.container("node1"), image)
    builder.down()
    yield image
    engine.run("rmi", "--force", image)


@pytest.mark.long
def test_copies_of_a_baked_image_become_a_cluster_without_a_build(baked, fleet_of, tmp_path):
    fleet = fleet_of([baked] * 2, variables={**STACK, "rankzero_store": str(tmp_path / "store")})
    packages = "find /opt/rankzero/pkgs -name .rankzero.json -printf '%p %T@\\n' | sort"
    before = fleet.root("node1", packages)
    done = fleet.playbook("rankzero.stack.site")
    assert changes(done) > 0
    assert "Result: proven." in done.stdout
    assert "mpich" in before
    assert fleet.root("node1", packages) == before
    assert not list(tmp_path.glob("store/artifacts/*"))
    keys = {fleet.root(node, "cat /opt/rankzero/ssh/*.pub") for node in ("node1", "node2")}
    assert len(keys) == 2
    fleet.down()


@pytest.mark.long
def test_a_node_sets_itself_up_from_the_lock_and_the_store_and_then_joins(fleet_of, media, tmp_path):
    store, lock = tmp_path / "store", tmp_path / "store/stack.lock"
    store.mkdir()
    fleet = fleet_of([images.polluted()] * 2, options=media, variables={**STACK, "rankzero_store": str(store)})
    assert changes(fleet.playbook("rankzero.stack.site", "--limit=node1", *variables(lock=lock, write_lock=True))) > 0
    with servers.nginx(fleet, ["node2"], store, tmp_path) as url:
        output = boot(fleet, "node2", {"rankzero_user": images.USER}, f"LOCK={url}/stack.lock STORE={url}")
    assert (steps(output, "build"), steps(output, "unpack")) == ([], ["mpich", "proof"])
    assert "C allreduce: 2 ranks on 1 host" in proven(
        fleet.playbook("rankzero.stack.verify", "--limit=node2"), "partial"
    )
    assert changes(fleet.playbook("rankzero.stack.members")) > 0
    assert "ranks on 2 hosts" in proven(fleet.playbook("rankzero.stack.verify"))
    fleet.down()
