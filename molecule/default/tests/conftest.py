import pytest
import testinfra

from lab.fleet import Fleet


@pytest.fixture(scope="session")
def fleet():
    return Fleet("molecule")


@pytest.fixture(scope="session")
def hosts(fleet):
    """Each runs its commands as `ssh host command` does, as the job user."""
    return {name: testinfra.get_host(f"ssh://{name}", ssh_config=str(fleet.ssh_config)) for name in ("node1", "node2")}


@pytest.fixture(scope="session")
def has_apt(hosts):
    return hosts["node1"].exists("apt-get")


@pytest.fixture(params=["node1", "node2"])
def node(request, hosts):
    return hosts[request.param]
