"""The example's user data, in a container that is then committed: a stand-in for an AMI. MPI alone, on the CPU."""

import json
import shlex
import subprocess
import sys

import pytest

from lab import engine, images
from lab.fleet import ansible_environment
from tests.hosts.support import changes

STACK = {
    "rankzero_user": images.USER,
    "rankzero_components": [],
    "rankzero_accelerator": "cpu",
    "rankzero_gpu_architectures": [],
}


@pytest.fixture
def baked(fleet_of, tmp_path):
    tmp_path.chmod(0o755)
    wheels = ["--only-binary=:all:", "--python-version=3.11", f"--dest={tmp_path}", "ansible-core<2.20", "mpich==5.0.2"]
    subprocess.run([sys.executable, "-m", "pip", "download", *wheels], check=True)
    build = ["ansible-galaxy", "collection", "build", "--output-path", tmp_path, engine.CHECKOUT]
    subprocess.run(build, env=ansible_environment(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    builder = fleet_of([images.polluted()], options=["--volume", f"{tmp_path}:/mnt:ro"])
    # As bare an environment as cloud-init's. pip reads the wheels from a folder.
    variables = "PATH=$PATH PIP_NO_INDEX=1 PIP_FIND_LINKS=/mnt COLLECTION=$(echo /mnt/rankzero-stack-*.tar.gz)"
    start = f"cat > /tmp/user-data; env -i {variables} bash /tmp/user-data -e {shlex.quote(json.dumps(STACK))}"
    builder.root("node1", start, stdin=(engine.CHECKOUT / "examples/ec2/user-data.sh").read_bytes())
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
