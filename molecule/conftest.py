import json

import pytest
import testinfra

from lab import scenarios


@pytest.fixture(scope="session")
def fleet():
    return scenarios.fleet()


@pytest.fixture(scope="session")
def hosts(fleet):
    """Each runs its commands as `ssh host command` does, as the job user."""
    (group,) = json.loads(fleet.inventory.read_text()).values()
    return {name: testinfra.get_host(f"ssh://{name}", ssh_config=str(fleet.ssh_config)) for name in group["hosts"]}


@pytest.fixture(scope="session")
def has_apt(hosts):
    return hosts["node1"].exists("apt-get")


@pytest.fixture(params=["node1", "node2"])
def node(request, hosts):
    return hosts[request.param]
