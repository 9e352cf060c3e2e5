"""Rollbacks, trials, images and the refresh of members, on facts given as input."""

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._model.planned_host import PlannedHost
from plugins.plugin_utils._cluster import activation
from plugins.plugin_utils._plan import from_receipts, history
from plugins.plugin_utils._settings import resolution
from tests.unit.plan.hosts import DEBIAN, after, contents, facts

NAMES = ["node1", "node2"]
NEWER = {"protobuf_version": "3.20.3"}


def run(make, receipts=(None, None), **given):
    made = make(*(facts(number, receipt=each) for number, each in enumerate(receipts, 1)), **given)
    return [after(made, name) for name in NAMES]


def refreshed(receipts, rolls_back, group=tuple(NAMES), **given):
    hosts = []
    for number, receipt in enumerate(receipts, 1):
        settings = resolution.for_members({"user": "ann", **given}, receipt["settings"] if receipt else {})
        hosts.append(PlannedHost(f"node{number}", settings, facts(number, receipt=receipt)))
    return from_receipts.make(hosts, group, rolls_back)


def rollback(receipts):
    return [after(refreshed(receipts, True), name) for name in NAMES]


def test_a_rollback_returns_the_stack_and_keeps_the_cluster(make):
    old = run(make)
    new = run(make, old, port_range=[50000, 50100], **NEWER)
    back = rollback(run(make, new, port_range=[50000, 50100], **NEWER))
    assert back[0]["generation"] == old[0]["generation"] != new[0]["generation"]
    assert (back[0]["settings"]["protobuf_version"], back[0]["settings"]["port_range"]) == ("3.21.12", [50000, 50100])
    assert rollback(back) == back
    assert rollback([back[0], new[1]]) == back


def test_a_rollback_that_would_split_the_fleet(make):
    first = run(make)
    second = run(make, first, **NEWER)
    third = run(make, second, components=[])
    with pytest.raises(Refusal, match="node2: A rollback would leave it on another generation"):
        rollback([third[0], second[1]])
    with pytest.raises(Refusal, match="node2: There is no generation to return to"):
        rollback([second[0], run(make, **NEWER)[1]])


def test_platforms_compare_by_their_variables(make):
    def identities(**given):
        made = make(facts(1), facts(2, platform={**DEBIAN, "release": "debian 13", "gcc": "14"}), **given)
        return {name: history.identity(after(made, name)) for name in NAMES}

    assert history.odd_ones(identities()) is None
    host, cause = history.odd_ones({**identities(), "node2": identities(**NEWER)["node2"]})
    assert (host, cause.split()[-1]) == ("node2", "rankzero_protobuf_version.")


def test_members_leaves_the_stack_alone_whatever_the_variables_say(make):
    old = run(make)
    made = refreshed(old[:1], False, group=["node1"], slots=5, **NEWER)
    assert made["lost"] == ["node2"]
    assert contents(made)["/opt/rankzero/hostfile"] == "node1:5\n"
    assert after(made)["settings"] == {**old[0]["settings"], "slots": 5}


def test_members_refuses_a_host_without_the_stack_or_with_another_mpi(make):
    with pytest.raises(Refusal, match="node2: No stack is active"):
        refreshed([run(make)[0], None], False)
    with pytest.raises(Refusal, match="node1: The job user would change"):
        refreshed(run(make), False, user="bob")
    with pytest.raises(Refusal, match="could not start ranks on the others"):
        refreshed([run(make)[0], run(make, mpich_source="distribution")[1]], False)


def test_a_trial_touches_nothing_of_the_active_stack(make):
    made = make(facts(1), facts(2), switch=False)
    entries = activation.trial_entries(made["hosts"]["node1"], made["members"], False)
    outside = [(each["kind"], each["path"]) for each in entries if not each["path"].startswith("/opt/rankzero/trial/")]
    assert outside == [
        ("block", "/etc/hosts"),
        ("file", "/etc/security/limits.d/zz-rankzero_opt_rankzero_trial.conf"),
        ("directory", "/home/ann/.ssh"),
        ("block", "/home/ann/.ssh/config"),
        ("block", "/home/ann/.ssh/authorized_keys"),
    ]


def test_a_limited_rollback_may_only_bring_hosts_back_to_the_others(make):
    def without_itself(receipt):
        return {**receipt, "members": receipt["members"][1:]}

    old = run(make)
    ahead = after(make(facts(1, receipt=without_itself(old[0])), group=NAMES, **NEWER))
    assert after(refreshed([without_itself(ahead)], True))["generation"] == old[0]["generation"]
    with pytest.raises(Refusal, match="node2: It cannot be left out of this rollback"):
        refreshed([without_itself(run(make, old, **NEWER)[0])], True)


def test_a_new_host_that_is_on_the_earlier_generation_stays_there(make):
    old = run(make)
    assert [each["generation"] for each in rollback([run(make, old, **NEWER)[0], old[1]])] == [old[0]["generation"]] * 2


def test_an_image_has_no_identity(make):
    made = make(facts(1), join=False)
    assert made["hosts"]["node1"]["prerequisites"]["key"] == "none"
    assert not [word for word in ("node1", "10.0.0.1", "HOST1", "hostfile", ".ssh") if word in str(contents(made))]
    joined = after(refreshed([after(made)], False, ["node1"]))
    assert joined == after(make(facts(1, receipt=joined)))
    with pytest.raises(Refusal, match="It has a cluster's key"):
        make(facts(1, has_key=True), join=False)


def test_a_rollback_to_an_earlier_release_unsets_the_variables_that_it_lacked(make):
    (old, __) = run(make)
    del old["settings"]["pytorch_source"]
    (new, __) = run(make, (old, old), pytorch_source="/src/pytorch", **NEWER)
    assert history.rolled_back({"node1": new})["node1"]["settings"]["pytorch_source"] == ""
