import pytest

from lab import images

_NETWORK_TOOLS = """
apt-get update
apt-get install --yes --no-install-recommends nftables iproute2 environment-modules gcc g++ libc6-dev
"""


@pytest.fixture(scope="session")
def equipped():
    """A bare host with a firewall, environment modules and a compiler."""
    return images.derived("equipped", images.base(), _NETWORK_TOOLS)
