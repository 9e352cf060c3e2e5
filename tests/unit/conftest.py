import pytest

from plugins.plugin_utils._settings import contradictions
from tests.unit.plan.hosts import plan_for, planned_hosts


@pytest.fixture
def make(tmp_path):
    """Plans in check mode for hosts node1, node2, ... with these facts."""

    def planned(*found, group=None, **given):
        hosts = planned_hosts(*found, **{"components": ["protobuf"], "user": "ann", "store": str(tmp_path), **given})
        contradictions.check(hosts[0].settings)
        return plan_for(hosts, group)

    return planned
