"""When the inspection can stand in for the rehearsal of the switch."""

import pytest

from plugins.module_utils._base import digests
from plugins.plugin_utils._cluster import activation
from tests.unit.plan.hosts import after, facts, plan_for, planned_hosts

KEY = {"has_key": True, "public_key": "ssh-ed25519 KEY"}


def plan(found, **given):
    return plan_for(planned_hosts(found, components=[], **given))


@pytest.fixture(scope="module")
def switched():
    """The facts of a host after its first run."""
    made = plan(facts(1, **KEY))
    receipt = after(made)
    return facts(
        1,
        **KEY,
        receipt={**receipt, "members": []},
        installed=list(receipt["folders"].values()),
        generations=[receipt["generation"]],
        missing_packages=[],
        entries_in_place=digests.key(activation.entries(made["hosts"]["node1"], made["members"], False)),
    )


def is_in_place(made):
    return activation.is_in_place(made["hosts"]["node1"], made["members"])


def test_the_same_run_again(switched):
    assert is_in_place(plan(switched))


@pytest.mark.parametrize(
    "since",
    [{"entries_in_place": ""}, {"stale_cache": True}, {"interrupted": True}, {"generations": []}, {"cores": 4}],
    ids=str,
)
def test_a_host_that_changed(switched, since):
    assert not is_in_place(plan({**switched, **since}))


def test_other_variables(switched):
    assert not is_in_place(plan(switched, environment={"OMP_NUM_THREADS": "1"}))


def test_something_to_purge(switched):
    made = plan(switched)
    made["hosts"]["node1"]["removals"] = [{"manager": "nobody", "paths": ["/usr/local/mpi"]}]
    assert not is_in_place(made)
