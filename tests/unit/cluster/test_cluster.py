"""Accounts, limits, shared prefixes and the network's variables, on facts given as input."""

import contextlib
import subprocess

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.plugin_utils._stack.shell_environment import ShellEnvironment
from tests.unit.components.test_mpi import AWS, HPCX, adopted
from tests.unit.plan.hosts import ANN, built, contents, facts, packages


def lacking(number, taken=(), home_owner=None, **more):
    account = {**ANN, "uid": None, "home_owner": home_owner, "taken_uids": list(taken), "taken_gids": []}
    return facts(number, account=account, **more)


def uids(made):
    return [host_plan["prerequisites"]["new_account"].get("uid") for host_plan in made["hosts"].values()]


def paths(made, host="node1"):
    return list(contents(made, host))


def exported(made, host="node1"):
    active = made["hosts"][host]["receipt"]
    network = contents(made, host)[f"{active['settings']['prefix']}/network/{active['mpi']['flavour']}.sh"]
    script = ShellEnvironment(defaults=active["environment"]["defaults"]).script("") + network
    listed = subprocess.check_output(["env", "-i", "sh", "-c", f"{script}env"], text=True)
    return dict(line.split("=", 1) for line in listed.splitlines())


def test_a_new_user_has_the_same_uid_everywhere(make):
    assert uids(make(lacking(1, [2000]), lacking(2, [2001]))) == [2002, 2002]
    assert uids(make(lacking(1), facts(2))) == [1000, None]
    assert uids(make(lacking(1, home_owner=3456), lacking(2))) == [3456, 3456]
    assert uids(make(lacking(1), facts(2), user_uid=4000)) == [4000, None]


def test_a_uid_that_is_taken_is_refused(make):
    with pytest.raises(Refusal, match="node2: The user ann cannot be created with the uid 1000"):
        make(facts(1), lacking(2, [1000]))


def test_an_existing_user_is_never_renumbered(make):
    made = make(facts(1), facts(2, account={**ANN, "uid": 1001}))
    assert uids(made) == [None, None]
    assert "ann has the uid 1000 on node1, 1001 on node2" in made["cautions"][0]


def test_a_shared_home_is_made_once(make):
    made = make(lacking(1, home_identity="nfs"), lacking(2, home_identity="nfs"), lacking(3))
    assert [host_plan["prerequisites"]["new_account"]["makes_home"] for host_plan in made["hosts"].values()] == [
        True,
        False,
        True,
    ]


def test_a_limit_that_cannot_hold_is_refused_only_where_it_matters(make):
    assert make(facts(1))["members"][0]["memlock"] == "unlimited"
    assert make(facts(1, highest_memlock="8192"))["members"][0]["memlock"] == ""
    with pytest.raises(Refusal, match="more than 8192 KiB"):
        make(facts(1, highest_memlock="8192", fabric="infiniband"))
    with pytest.raises(Refusal, match="UsePAM"):
        make(facts(1, sshd={"port": 22, "host_keys": ["key"], "pam": False}), memlock="4096")


@pytest.mark.parametrize(
    ("given", "outside"),
    [
        ({"activation": "module", "manage_ssh": False}, set()),
        ({"activation": "module"}, {"/home/ann/.ssh"}),
        ({"activation": "user", "manage_ssh": False}, {"/home/ann/.bashrc", "/home/ann/.profile"}),
    ],
)
def test_what_is_touched_outside_the_prefix(make, given, outside):
    made = make(facts(1, missing_packages=[]), facts(2, missing_packages=[]), **given)
    assert {"/".join(path.split("/")[:4]) for path in paths(made) if not path.startswith("/opt/rankzero/")} == outside


def test_without_root_build_tools_come_as_wheels_and_a_compiler_has_to_be_there(make):
    host_plan = make(facts(1, missing_packages=["ccache", "cmake", "patchelf"]), activation="module")["hosts"]["node1"]
    assert (
        [each["file"].partition("-")[0] for each in host_plan["work"]["sources"]][-2:],
        host_plan["prerequisites"]["packages"],
    ) == (
        ["cmake", "patchelf"],
        [],
    )
    with pytest.raises(Refusal, match="needs the packages gcc"):
        make(facts(1), activation="module")


def test_a_shared_prefix_keeps_its_writer(make):
    def peer(number):
        return facts(
            number, prefix_identity="nfs", receipt={"folders": {}, "settings": {}, "hosts": ["node2", "node1"]}
        )

    made = make(peer(1), peer(2), facts(3))
    assert built(made) == {"node1": [], "node2": ["mpich", "protobuf", "proof"], "node3": []}
    assert [bool(packages(made, "to_unpack", host)) for host in made["hosts"]] == [False, True, True]
    assert not any(path.startswith("/opt/rankzero") for path in paths(made))


def test_keys_are_not_rotated_in_a_partial_run(make):
    with pytest.raises(Refusal, match="node2: Keys cannot be rotated without it"):
        make(facts(1), group=["node1", "node2"], rotate_keys=True)


def test_interface_variables_are_right_on_every_host(make):
    other = facts(2, interface="ens5", network="10.0.1.0/24")
    assert exported(make(facts(1), facts(2)))["FI_TCP_IFACE"] == "eth0"
    mixed = exported(make(facts(1), other), "node2")
    assert (mixed["HYDRA_IFACE"], mixed["UCX_NET_DEVICES"], mixed.get("FI_TCP_IFACE")) == ("ens5", "ens5,eth0", None)
    assert exported(make(facts(1), other, **HPCX))["OMPI_MCA_btl_tcp_if_include"] == "10.0.0.0/24,10.0.1.0/24"


def test_a_fabric_is_not_ruled_out(make):
    on_infiniband = exported(make(facts(1, fabric="infiniband"), facts(2, fabric="infiniband"), **HPCX))
    assert not {"UCX_NET_DEVICES", "OMPI_MCA_coll_hcoll_enable"} & set(on_infiniband)
    assert exported(make(facts(1), facts(2), **HPCX))["OMPI_MCA_coll_hcoll_enable"] == "0"
    assert exported(make(facts(1, fabric="efa"), facts(2, fabric="efa")))["MPIR_CVAR_CH4_NETMOD"] == "ofi"


def test_a_script_keeps_text_as_text_and_the_users_own_settings():
    odd = "/a b/$(id)/*'"
    script = ShellEnvironment({"LIST": [odd, "/p/new"]}, {"VALUE": odd}, {"OWN": "ours", "UNSET": odd}).script("/p")
    command = ["sh", "-uc", f'{script}{script}printf "%s\\n" "$LIST" "$VALUE" "$OWN" "$UNSET"']
    found = subprocess.check_output(command, env={"LIST": "/p/old::/usr", "OWN": "mine"}, text=True)
    assert found.splitlines() == [f"{odd}:/p/new:/usr", odd, "mine", odd]


def test_a_name_that_leads_elsewhere_on_some_member_is_not_used(make):
    made = make(facts(1), facts(2, own_names=["node1"]))
    assert contents(made)["/opt/rankzero/hostfile"] == "10.0.0.1:2\nnode2:2\n"
    assert "Host 10.0.0.1\n" in contents(made)["/opt/rankzero/ssh/config"]
    assert contents(made)["/etc/hosts"] == "10.0.0.2 node2\n"


@pytest.mark.parametrize(
    ("other", "given", "cause"),
    [
        (("/opt/other", "bob", "system"), {}, "has the whole system"),
        (("/opt/other", "ann", "system"), {"activation": "user"}, "has the shells of ann"),
        (("/opt/rankzero/inner", "bob", "module"), {}, "inside it, or around it"),
        (("/opt/other", "bob", "user"), {}, None),
        (("/opt/other", "ann", "system"), {"activation": "module"}, None),
    ],
)
def test_which_stacks_can_share_a_host(make, other, given, cause):
    host = facts(1, missing_packages=[], other_stacks=[dict(zip(("prefix", "user", "activation"), other))])
    with pytest.raises(Refusal, match=cause) if cause else contextlib.nullcontext():
        assert make(host, **given)["hosts"]


@pytest.mark.parametrize("fabric", ["infiniband", "roce"])
def test_ucx_gets_the_fabrics_ports_and_the_clusters_interface_and_never_docker0(make, fabric):
    hosts = [facts(number, rdma_ports=["mlx5_0:1"]) for number in (1, 2)]
    assert exported(make(*hosts, fabric=fabric))["UCX_NET_DEVICES"] == "mlx5_0:1,eth0"


def test_no_open_mpi_pins_a_rank_to_one_core(make):
    assert exported(make(facts(1, platform=adopted()), **AWS))["OMPI_MCA_hwloc_base_binding_policy"] == "none"
