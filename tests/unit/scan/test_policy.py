import os
import random

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._scan.model import Part
from plugins.module_utils._system.processes import Process
from plugins.plugin_utils._purge.paths import check_named_path
from plugins.plugin_utils._purge.policy import Policy, decide_fleet
from tests.unit.scan.scans import copy, debian_open_mpi, decide, folder, going, package, program, scan

EVERYTHING = {"libopenmpi3", "openmpi-bin", "libopenmpi-dev"}


def lines(plan):
    return [str(decision) for decision in plan.decisions]


def test_what_nothing_needs_goes():
    plan = decide(scan(debian_open_mpi(), copy(folder("/usr/local/mpi"))), Policy())
    assert going(plan) == EVERYTHING | {"/usr/local/mpi"}
    assert [removal.identities for removal in plan.removals if removal.manager == "nobody"] == [{"/usr/local/mpi": "1"}]
    assert plan.purged_paths == ["/usr/lib/libmpi.so.40", "/usr/local/mpi/lib/libmpi.so.40"]
    assert (plan.purged_sonames, plan.remaining_sonames, plan.needed_sonames) == (["libmpi.so.40"], [], [])


def test_a_needed_library_stays_while_its_tools_go():
    found = scan(debian_open_mpi(), copy(folder("/usr/local/mpi")), dependents=[package("hdf5", "libopenmpi3")])
    plan = decide(found, Policy())
    assert going(plan) == {"openmpi-bin", "libopenmpi-dev", "/usr/local/mpi"}
    assert "keep Open MPI 4.1.4 in /usr (dpkg: libopenmpi3): needed by hdf5" in lines(plan)
    assert (plan.purged_sonames, plan.needed_sonames) == ([], ["libmpi.so.40"])


def test_a_need_through_another_package_of_the_copy_names_the_outsider():
    plan = decide(scan(debian_open_mpi(), dependents=[package("hdf5-dev", "libopenmpi-dev")]), Policy())
    assert lines(plan) == [
        "keep Open MPI 4.1.4 in /usr (dpkg: libopenmpi-dev, libopenmpi3, openmpi-bin): needed by hdf5-dev"
    ]


def test_dependents_go_when_allowed_but_programs_are_only_named():
    users = [package("hdf5", "libopenmpi3"), package("viewer", "hdf5"), program("/opt/a.out", "libopenmpi3")]
    plan = decide(scan(debian_open_mpi(), dependents=users), Policy(allow_dependents=True))
    assert going(plan) == EVERYTHING | {"hdf5", "viewer"}
    assert lines(plan)[0].endswith("hdf5, viewer removed with it; /opt/a.out left without it")


@pytest.mark.parametrize(
    ("viewer", "keep"),
    [({"protection": "on hold"}, []), ({}, ["view*"]), ({"other_users": ["bob"], "root": "/home/bob/env"}, [])],
)
def test_a_protected_dependent_keeps_all_that_it_needs(viewer, keep):
    users = [package("hdf5", "libopenmpi3"), package("viewer", "hdf5", **viewer)]
    plan = decide(scan(debian_open_mpi(), dependents=users), Policy(allow_dependents=True, keep=keep))
    assert going(plan) == {"openmpi-bin", "libopenmpi-dev"}


def test_the_chosen_mpi_stays_with_its_links_and_meets_an_either_or():
    link = Part("link", "links", "nobody", paths=["/usr/lib/libmpi.so.12"], follows="libmpich12")
    mpich = copy(package("libmpich12", soname="libmpich.so.12"), package("mpich", "libmpich12"), link, kind="mpich")
    found = scan(debian_open_mpi(), mpich, dependents=[package("solver", "openmpi-bin|mpich")])
    plan = decide(found, Policy(chosen_packages=["mpich"]))
    assert going(plan) == EVERYTHING
    assert plan.remaining_sonames == plan.needed_sonames == []
    assert going(decide(scan(mpich), Policy())) == {"libmpich12", "mpich", "/usr/lib/libmpi.so.12"}


def test_protobuf_is_left_alone_when_the_stack_has_none():
    found = scan(copy(package("libprotobuf32", soname="libprotobuf.so.32"), kind="protobuf"))
    assert going(decide(found, Policy())) == {"libprotobuf32"}
    plan = decide(found, Policy(protobuf=False))
    assert plan.removals == plan.remaining_paths == []


@pytest.mark.parametrize(("mode", "action"), [("shadow", "shadow"), ("report", "purge")])
def test_the_other_modes_remove_nothing_and_mind_no_job(mode, action):
    job = Process(7, "ann", "python train.py", "/usr/lib/libmpi.so.40")
    plan = decide(scan(debian_open_mpi(running=[job])), Policy(mode=mode, allow_dependents=True))
    assert plan.removals == plan.purged_paths == plan.purged_sonames == []
    assert plan.remaining_sonames == ["libmpi.so.40"]
    assert [decision.action for decision in plan.decisions] == [action]


def test_a_running_job_stops_the_purge_unless_its_library_stays():
    found = scan(debian_open_mpi(running=[Process(7, "ann", "python train.py", "/usr/lib/libmpi.so.40")]))
    with pytest.raises(Refusal, match=r"Process 7 of ann \(python train.py\) maps /usr/lib/libmpi.so.40"):
        decide(found, Policy())
    assert going(decide(found, Policy(keep=["libopenmpi3"]))) == {"openmpi-bin", "libopenmpi-dev"}


@pytest.mark.parametrize(
    ("found", "action"),
    [
        (copy(folder("/opt/amazon/openmpi")), "shadow"),
        (copy(folder("/home/bob/mpi", other_users=["bob"])), "report"),
        (copy(folder("/shared/apps/mpi", network="server:/apps/mpi")), "report"),
        (copy(folder("/opt/solver/mpi"), bundled_in="/opt/solver/mpi"), "report"),
    ],
)
def test_what_goes_only_when_named(found, action):
    for beside in ([], [found.prefix + "2"], [found.prefix + "/lib"]):
        plan = decide(scan(found), Policy(remove=beside))
        assert (plan.removals, plan.decisions[0].action) == ([], action)
    parent = os.path.dirname(found.prefix)
    assert going(decide(scan(found), Policy(remove=[parent + "/"]))) == {found.prefix}
    assert going(decide(scan(found), Policy(remove=[parent], keep=[found.prefix]))) == set()


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        *[(p, True) for p in ("/opt/x [1]/ompi", " /opt/x [1]/ ", "/opt/x*", "/opt/*/ompi/lib/libmpi.so*", "*/ompi")],
        *[(p, True) for p in ("/opt/current", "/opt/current/ompi/bin", "/opt/cur*/ompi", "/via/ompi")],
        *[(p, False) for p in ("", "/opt/x", "/opt/x [1]/ucx", "/opt/current/ucx", "the whole folder")],
    ],
)
def test_the_keep_list(pattern, kept):
    found = scan(copy(folder("/opt/x [1]/ompi")), aliases={"/opt/current": "/opt/x [1]", "/via": "/opt/x [1]"})
    assert (not decide(found, Policy(keep=[pattern])).removals) == kept


def test_keeping_an_environment_keeps_its_packages_and_conda_pins_no_soname():
    library = package("libprotobuf", owner="conda", root="/opt/conda/envs/a", soname="libprotobuf.so.32")
    assert going(decide(scan(copy(library)), Policy(keep=["/opt/conda/envs/b"]))) == {"libprotobuf"}
    assert going(decide(scan(copy(library)), Policy(keep=["/opt/conda"]))) == set()
    plan = decide(scan(copy(library), dependents=[package("pytorch", "libprotobuf", owner="conda")]), Policy())
    assert (plan.remaining_sonames, plan.needed_sonames) == (["libprotobuf.so.32"], [])


def test_a_shared_path_is_moved_once_and_only_if_every_host_agrees():
    shared = copy(folder("/shared/mpi", network="server:/mpi"))
    policies = dict.fromkeys("ab", Policy(remove=["/shared/mpi"]))
    plans = decide_fleet({"a": scan(shared), "b": scan(shared)}, policies)
    assert (going(plans["a"]), going(plans["b"])) == ({"/shared/mpi"}, set())

    plans = decide_fleet({"a": scan(shared), "b": scan(shared, dependents=[program("/x", "/shared/mpi")])}, policies)
    assert going(plans["a"]) == going(plans["b"]) == set()
    assert lines(plans["a"])[0].endswith("b shares it and keeps it")

    busy = copy(folder("/shared/mpi", network="server:/mpi", running=[Process(7, "ann", "x", "/shared/mpi/lib/x")]))
    with pytest.raises(Refusal, match=r"^b: A running job"):
        decide_fleet({"a": scan(shared), "b": scan(busy)}, policies)


def test_a_decision_is_one_line_whatever_the_names():
    (line,) = lines(decide(scan(copy(folder(os.fsdecode(b"/opt/a\nb\xff\x1b")))), Policy()))
    assert r"/opt/a\nb\xff\x1b" in line


@pytest.mark.parametrize(
    "path",
    ["", "  ", "/", "//", "/usr", "/usr/", "//usr/.", "/usr/local", "/usr/lib", "/home", "/opt", "/proc/1/root", "mpi",
     "~/mpi", "/opt/mpi/../..", "/opt/*", "/opt/a\0", "/" + "a" * 5000],
)  # fmt: skip
def test_a_dangerous_path_is_refused(path):
    with pytest.raises(Refusal, match="rankzero_purge_paths cannot hold"):
        check_named_path(path)


def test_a_named_path_is_normalised():
    assert check_named_path(" //opt//my mpi/./ ") == "/opt/my mpi"


@pytest.mark.parametrize("allow", [False, True])
def test_in_any_graph_nothing_that_stays_breaks_and_a_second_purge_finds_nothing(allow):
    removed = 0
    for seed in range(400):
        chance = random.Random(seed)
        names = [f"p{number}" for number in range(chance.randint(2, 10))]
        ours = set(names[: len(names) * 2 // 3])
        held = {name for name in names if chance.random() < 0.15}
        needs = {
            name: [chance.sample(names, chance.randint(1, 2)) for __ in range(chance.randint(0, 2))] for name in names
        }

        def purge(present, needs=needs, ours=frozenset(ours), held=held):
            parts = [
                package(
                    name,
                    *("|".join(choice for choice in choices if choice in present) for choices in needs[name]),
                    protection="on hold" * (name in held),
                )
                for name in sorted(present)
            ]
            copies = [copy(part) for part in parts if part.id in ours]
            found = scan(*copies, dependents=[part for part in parts if part.id not in ours])
            return going(decide(found, Policy(allow_dependents=allow)))

        gone = purge(set(names))
        left = set(names) - gone
        assert all(left & set(choices) for name in left for choices in needs[name]), seed
        assert not gone & held and (allow or gone <= ours), seed
        assert purge(left) == set(), seed
        removed += len(gone)
    assert removed > 200
