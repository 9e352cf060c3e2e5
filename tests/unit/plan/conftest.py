import pytest

from plugins.plugin_utils._plan import fleet, plan
from plugins.plugin_utils._settings import contradictions


@pytest.fixture
def make(tmp_path):
    """Plans in check mode for hosts node1, node2, ... with these facts."""

    def planned(*found, group=None, **given):
        names = [f"node{number}" for number in range(1, len(found) + 1)]
        own = {"components": ["protobuf"], "user": "ann", "store": str(tmp_path), **given}
        hosts = fleet.hosts(names, [own] * len(names), found, None)
        contradictions.check(hosts[0].settings)
        return plan.make(hosts, group or names, True, True, print)

    return planned
