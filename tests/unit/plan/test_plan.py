"""The plan's decisions, on facts given as input."""

from pathlib import Path

import pytest

from lab.engine import CHECKOUT
from plugins.module_utils._base import formats
from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._model.package import Package
from plugins.module_utils._model.planned_host import PlannedHost
from plugins.plugin_utils._cluster import membership
from plugins.plugin_utils._components.torchvision import release_for
from plugins.plugin_utils._plan import fleet
from plugins.plugin_utils._settings import resolution
from tests.unit.plan.hosts import (
    DEBIAN,
    PLACES,
    after,
    built,
    contents,
    facts,
    plan_for,
    planned_hosts,
    stack_for,
)


def stack(platform=DEBIAN, wheels=(("torch", "1"),), sources=(), instructions=(), **given):
    lock = {
        "key": "k",
        "sources": sources,
        "wheels": [{"name": name, "version": "2.13.0", "sha256": digest, "bytes": 1} for name, digest in wheels],
    }
    return stack_for(given, lock, platform, instructions=instructions)


def keys(made):
    return {package.name: package.key for package in (*made.packages, made.environment)}


def rebuilt(one, other):
    return {name for name, key in keys(other).items() if keys(one).get(name) != key}


def test_one_host_of_each_platform_builds(make):
    trixie = {**DEBIAN, "release": "debian 13", "gcc": "14"}
    made = make(facts(1), facts(2), facts(3, platform=trixie), facts(4, platform=trixie))
    assert built(made) == {
        "node1": ["mpich", "protobuf", "proof"],
        "node2": [],
        "node3": ["protobuf", "proof"],
        "node4": [],
    }
    assert [host_plan["prerequisites"]["packages"] for host_plan in made["hosts"].values()] == [
        ["cmake", "gcc"],
        ["gcc"],
    ] * 2


def test_independent_builds_go_to_different_hosts_and_each_runs_one_at_a_time(make):
    def plan(*hosts):
        made = make(*hosts, components=["protobuf", "horovod", "pytorch_mpi"])
        started = [each["work"]["to_start"].values() for each in made["hosts"].values()]
        return list(built(made).values()), [[each["name"] for step in host for each in step] for host in started]

    first = ["mpich", "protobuf", "proof"]
    assert plan(facts(1)) == ([[*first, "horovod", "torch_mpi"]], [[]])
    assert plan(facts(1), facts(2)) == ([first, ["horovod", "torch_mpi"]], [["protobuf"], []])
    three = [first, ["horovod"], ["torch_mpi"]], [["protobuf"], ["horovod"], ["torch_mpi"]]
    assert plan(facts(1), facts(2), facts(3)) == three
    assert plan(facts(1, cores=64), facts(2))[0][1] == []


def test_every_host_gets_pythons_headers_or_the_plan_says_why_not(make):
    hosts = [facts(number, missing_packages=["python3.11-dev"]) for number in (1, 2)]
    assert make(*hosts, components=["python_env"])["hosts"]["node2"]["prerequisites"]["packages"] == ["python3.11-dev"]
    text = "\n".join(make(*hosts, components=["python_env"], manage_packages=False)["text"])
    assert "go without python3.11-dev, which DeepSpeed, Triton and torch.compile need; have it installed" in text


def test_each_architecture_builds_for_itself_and_no_x86_flag_reaches_arm(make):
    arm = {**DEBIAN, "arch": "aarch64", "cpu": []}
    made = make(facts(1), facts(2, platform=arm), components=["horovod"])
    assert built(made) == {"node1": ["mpich", "proof", "horovod"], "node2": ["mpich", "proof", "horovod"]}
    assert made["hosts"]["node2"]["work"]["sources"][0]["file"].endswith("aarch64.whl")
    assert stack(arm).extensions[0].options["cpu"] == ""
    for host_plan in made["hosts"].values():
        assert "/opt/rankzero/current/mpi/bin" in host_plan["work"]["generation"]["files"]["env.sh"]


def test_a_build_that_is_under_way_is_rejoined(make):
    label = next(package.label for package in stack().packages if package.name == "protobuf")
    assert built(make(facts(1), facts(2, building=[label]))) == {"node1": ["mpich", "proof"], "node2": ["protobuf"]}


def test_the_keys_in_the_stores_of_users_stay_valid():
    """Whoever raises a recipe's revision changes its key here too."""
    recorded = {"mpich": "419a309f7042", "protobuf": "b2b4bf9579db", "horovod": "bf39a4b55193"}
    assert keys(stack()).items() >= recorded.items()


def test_a_key_changes_with_its_own_inputs_only():
    usual = stack()
    assert rebuilt(usual, stack()) == set()
    assert rebuilt(usual, stack(wheels=[("torch", "2")])) == {"horovod", "torch_mpi", "python"}
    assert rebuilt(usual, stack(wheels=[("torch", "1"), ("numpy", "9")])) == {"python"}
    assert rebuilt(usual, stack(mpich_source="distribution")) == {"mpich", "proof", "horovod", "torch_mpi", "python"}
    assert rebuilt(usual, stack(protobuf_version="3.20")) == {"protobuf"}
    assert rebuilt(usual, stack({**DEBIAN, "cpu": []})) == {"horovod", "python"}
    assert rebuilt(usual, stack(prefix="/srv/stack")) == set(keys(usual))


@pytest.mark.parametrize(
    ("release", "pytorch", "series", "compiled"),
    [
        ("debian 12", "2.13.0", "3.11", False),
        ("rocky 9.4", "2.13.0", "3.11", False),
        ("rocky 9.4", "2.5.1", "3.9", False),
        ("debian 13", "2.5.1", "3.12", True),
    ],
)
def test_a_python_that_fits(release, pytorch, series, compiled):
    made = stack({**DEBIAN, "release": release}, pytorch_version=pytorch)
    assert (made.python.series, "cpython" in keys(made)) == (series, compiled)


@pytest.mark.parametrize(
    ("pytorch", "torchvision"),
    [("1.13.1", "0.14.1"), ("2.0.1", "0.15.2"), ("2.6.0", "0.21.0"), ("2.14.1+cpu", "0.29.1")],
)
def test_the_torchvision_that_matches(pytorch, torchvision):
    assert release_for(pytorch) == torchvision


def test_torchvision_is_compiled_only_without_a_wheel():
    given = {"components": ["torchvision"], "pytorch_version": "2.6.0"}
    assert "torchvision" in keys(stack(**given))
    assert "torchvision" not in keys(stack(wheels=[("torch", "1"), ("torchvision", "2")], **given))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (facts(1), "no address of its own"),
        (facts(2, sshd={"port": 22, "host_keys": [], "pam": True}), "node2: .*Install and start sshd"),
        (facts(2, platform={**DEBIAN, "release": "alpine 3.20"}), "node2: The stack cannot be installed on alpine"),
        (
            facts(2, room={place: {"path": place, "device": 1, "free": 10**8} for place in PLACES}),
            "node2: .*disk space",
        ),
    ],
)
def test_fleets_that_cannot_work(make, second, message):
    with pytest.raises(Refusal, match=f"(?s){message}"):
        make(facts(1), second)


def test_a_setting_that_differs_between_hosts():
    hosts = [*planned_hosts(facts(1)), PlannedHost("b", resolution.for_site({"pytorch_version": "2.6.0"}), facts(2))]
    with pytest.raises(Refusal, match="b: rankzero_pytorch_version differs"):
        fleet.check_alike(hosts)


def test_a_name_that_would_inject_settings():
    with pytest.raises(Refusal, match="no host name"):
        membership.members([PlannedHost("a\n  ProxyCommand x", resolution.for_site({}), facts(1))], [])


def test_a_host_that_dropped_out_of_the_play():
    with pytest.raises(Refusal, match="b: It failed or was unreachable"):
        fleet.check_nobody_dropped(["a"], ["a", "b"])


def test_a_component_role_adds_to_what_is_active():
    active = {"components": ["protobuf"], "pytorch_version": "2.6.0", "slots": 7}
    old, new = (resolution.for_roles({}, each, [active, {}], ["horovod"]) for each in (active, {}))
    assert old["components"] == new["components"] == ["horovod", "protobuf"]
    assert old["pytorch_version"] == new["pytorch_version"] == "2.6.0"
    assert (old["slots"], new["slots"]) == (7, 0)


@pytest.mark.parametrize(
    ("given", "prefix"),
    [
        ({}, "/opt/amazon/openmpi"),
        ({"mpi": "existing"}, "/opt/amazon/openmpi"),
        ({"mpi": "hpcx"}, ""),
        ({"mpi": "hpcx", "mpi_prefix": "/opt/hpcx"}, "/opt/hpcx"),
    ],
)
def test_another_mpi_does_not_inherit_the_folder_of_the_active_one(given, prefix):
    active = {"mpi": "existing", "mpi_prefix": "/opt/amazon/openmpi"}
    assert resolution.for_roles(given, active, [active], ["cluster"])["mpi_prefix"] == prefix


def test_an_absent_member_keeps_its_trust_and_one_that_left_loses_it(make):
    receipt = after(make(*(facts(number, public_key=f"KEY{number}") for number in (1, 2, 3))))
    content = contents(make(facts(1, receipt=receipt, public_key="NEW"), group=["node1", "node2"]))
    assert content["/opt/rankzero/hostfile"] == "node1:2\nnode2:2\n"
    assert content["/home/ann/.ssh/authorized_keys"].splitlines() == [
        'from="10.0.0.1" NEW rankzero@node1',
        'from="10.0.0.2" KEY2 rankzero@node2',
    ]


def test_a_receipt_of_format_1_keeps_its_settings_wheels_members_and_bans(tmp_path):
    """The file is what site wrote on the second of two hosts, with its defaults. It must stay readable as it is."""
    receipt = formats.load(Path(__file__).with_name("receipt-format-1.json"))
    settings = resolution.for_roles({"user": "ann", "store": str(tmp_path)}, receipt["settings"], [], ["cluster"])
    made = plan_for([PlannedHost("node2", settings, facts(2, receipt=receipt))], ["node1", "node2"], purges=False)
    again = made["hosts"]["node2"]["receipt"]
    assert again["settings"].items() >= receipt["settings"].items()
    assert [again[part] for part in ("lock", "banned")] == [receipt[p] for p in ("lock", "banned")]
    assert made["members"][0].items() >= receipt["members"][0].items()


def test_what_a_package_is_built_against_is_installed_by_an_earlier_step(make):
    """A step builds all of its packages before it unpacks any."""
    steps = make(facts(1), protobuf_version="25.3")["hosts"]["node1"]["work"]["to_build"]
    tasks = "".join(file.read_text() for file in CHECKOUT.glob("roles/*/tasks/*.yml"))
    for step, in_step in steps.items():
        assert f"to_build.{step} " in tasks
        paths = {Package(**each).path for each in in_step}
        assert not paths & {path for each in in_step for path in each["uses"].values()}, step
