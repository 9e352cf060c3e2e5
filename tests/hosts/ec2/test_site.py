"""`site` through the shipped inventory. moto stands in for EC2, and its instances are real containers."""

import ipaddress
import json
import re
import shlex
from types import SimpleNamespace

import pytest

from lab import engine, images
from tests.hosts.support import changes
from tests.unit.ec2.cloud import INVENTORY, ansible, running

pytestmark = pytest.mark.long

# As on EC2, a public address is not one that the host has.
PUBLIC = {"node1": "127.0.0.2", "node2": "127.0.0.3"}


@pytest.fixture(scope="module")
def ec2(fleet_of):
    """node1 and node2 are the cluster. node3 is the bastion, a running instance without the tag."""
    fleet = fleet_of([images.polluted(), images.polluted(), images.base()])
    private = {node: fleet.root(node, "hostname -I").split()[0] for node in (*PUBLIC, "node3")}
    block = str(ipaddress.ip_network(f"{private['node1']}/16", strict=False))
    tags = {"rankzero-cluster": "train", "rankzero-user": images.USER, "Name": "GPU worker"}
    with running() as cloud:
        network = cloud.network(block)
        subnet, group = cloud.subnet(network, block), cloud.group(network, "cluster")
        cloud.allow_itself(group, 22, 22)
        ids = {node: cloud.launch(subnet, group, tags, PUBLIC[node], PrivateIpAddress=private[node]) for node in PUBLIC}
        cloud.launch(subnet, group, {"Name": "bastion"}, PrivateIpAddress=private["node3"])
        cloud.ec2.stop_instances(InstanceIds=[cloud.launch(subnet, group, tags)])
        yield SimpleNamespace(fleet=fleet, cloud=cloud, group=group, ids=ids, private=private)


def site(ec2, routes, *arguments):
    """ssh reaches only the names in `routes`, each through the published port of a container."""
    ports = {
        name: engine.run("port", ec2.fleet.container(node), "22/tcp").split(":")[-1] for name, node in routes.items()
    }
    config = ec2.fleet.folder / "ec2_ssh_config"
    config.write_text(
        "".join(
            f"Host {name}\n  HostName 127.0.0.1\n  Port {port}\n  ProxyCommand none\n" for name, port in ports.items()
        )
        + "Host bastion\n  HostKeyAlias node3\nHost *\n  ProxyCommand false\n  IdentitiesOnly yes\n"
        + f'  IdentityFile "{ec2.fleet.folder}/id_ed25519"\n  UserKnownHostsFile "{ec2.fleet.folder}/known_hosts"\n'
    )
    store = json.loads(ec2.fleet.inventory.read_text())["mpi_cluster"]["vars"]["rankzero_store"]
    variables = json.dumps({"rankzero_components": [], "rankzero_store": store})
    return ansible(
        *("ansible-playbook", "-i", INVENTORY, "rankzero.stack.site", "-e", variables, *arguments),
        RANKZERO_CLUSTER="train",
        ANSIBLE_SSH_ARGS=f"-F {shlex.quote(str(config))} -o ControlMaster=auto -o ControlPersist=60s",
        ANSIBLE_SSH_CONTROL_PATH="%(directory)s/%%C",
    )


def test_by_public_address(ec2):
    done = site(ec2, {address: node for node, address in PUBLIC.items()})
    assert changes(done) > 0
    assert "Result: proven." in done.stdout
    assert sorted(re.findall(r"(?m)^(i-\w+) +: ok=", done.stdout)) == sorted(ec2.ids.values())
    # Nothing enforces moto's groups, so the proof passes in spite of the warning.
    assert done.stdout.index("block inbound TCP 1024-65535") < done.stdout.index("changed: [")

    for node in PUBLIC:
        hostfile = ec2.fleet.root(node, "cat /opt/rankzero/hostfile")
        assert sorted(re.findall(r"(?m)^i-\w+", hostfile)) == sorted(ec2.ids.values())
        trust = ec2.fleet.root(node, f"cat /etc/hosts ~{images.USER}/.ssh/*; cat /opt/rankzero/ssh/known_hosts")
        assert not any(address in trust for address in PUBLIC.values())
        for peer, name in ec2.ids.items():
            assert ec2.fleet.root(node, f"getent hosts {name}").split()[0] == ec2.private[peer]
            connection = ec2.fleet.ssh(node, f"ssh {name} printenv SSH_CONNECTION").stdout.split()
            assert connection[::2] == [ec2.private[node], ec2.private[peer]]


def test_through_a_bastion_with_the_ports_open(ec2):
    ec2.cloud.allow_itself(ec2.group, 1024, 65535)
    done = site(ec2, {"bastion": "node3"}, "-e", "ec2_via=bastion", "-e", f"ec2_bastion={images.USER}@bastion")
    assert changes(done) == 0
    assert "Result: proven." in done.stdout
    assert "The security groups" not in done.stdout
