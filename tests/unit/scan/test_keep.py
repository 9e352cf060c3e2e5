from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.plugin_utils._purge.policy import Policy, decide_fleet
from tests.unit.scan.scans import copy, debian_open_mpi, decide, folder, going, package, scan

LOCAL, STRAY, HPCX, SPACED = "/data/ann/.local", "/usr/local/mpi", "/opt/hpcx-v2.18/ompi", "/opt/my mpi"
DEBIAN = {"libopenmpi3", "openmpi-bin", "libopenmpi-dev"}
OPEN_MPI = {*DEBIAN, STRAY, HPCX}
PROTOC = {"protobuf-compiler", "libprotobuf32"}
ANN = Policy(user="ann")


def host():
    mpich = {"kind": "mpich"}
    protobuf = (
        package("libprotobuf32", soname="libprotobuf.so.32"),
        package("protobuf-compiler", "libprotobuf32", paths=["/usr/bin/protoc"]),
    )
    found = scan(
        debian_open_mpi(),
        replace(copy(folder(STRAY, landmarks=[f"{STRAY}/bin/prted"])), version="5.0.11"),
        replace(copy(folder(HPCX)), vendor="HPC-X", version="4.1.7"),
        copy(folder(LOCAL), **mpich),
        copy(folder(SPACED), **mpich),
        copy(package("mpich", owner="conda", root="/opt/conda/envs/train"), **mpich),
        copy(*protobuf, kind="protobuf"),
    )
    return {**found, "homes": {"ann": "/data/ann", "root": "/root"}, "folders": ["/opt/my openmpi", "/usr/local/mpy"]}


def kept(*entries):
    return going(decide(host(), ANN)) - going(decide(host(), replace(ANN, keep=entries)))


@pytest.mark.parametrize(
    ("entries", "meant"),
    [
        (["~/.local", "~", "~ann/.local/", "$HOME/.local", "${HOME}/.local/lib", "/data/$USER", ".local"], {LOCAL}),
        (["usr/local/mpi", "./usr/local/mpi/", "local/mpi/lib", "//usr//local/mpi/.", "'/usr/local/mpi'"], {STRAY}),
        (["openmpi=5", "Open MPI 5.0.11", "openmpi-5.0", "openmpi/5.0.11", "openmpi == 5.0.*", "prted"], {STRAY}),
        (
            ["libopenmpi3 openmpi-bin", "libopenmpi3,openmpi-bin", "libopenmpi3;\nopenmpi-bin"],
            DEBIAN - {"libopenmpi-dev"},
        ),
        (["openmpi", "OpenMPI", "Open MPI", "open-mpi", "ompi", "openmpi*", "openmpi=9"], OPEN_MPI),
        (
            ["LibOpenMPI3", "libopenmpi3:amd64", "libopenmpi3=4.1.4-3+b1", "libopenmpi3t64", "libopenmpi"],
            {"libopenmpi3"},
        ),
        (
            ["libopenmpi3_4.1.4-3_amd64.deb", "dpkg:libopenmpi3", "libopenmpi3 4.1.4-3+b1", "libopenmpi3/stable"],
            {"libopenmpi3"},
        ),
        (["openmpi-devel", "openmpi-devel.x86_64", "libopenmpi*", "libopenmpi.*"], DEBIAN),
        (["hpcx", "HPC-X", "hpcx-v2.18", "hpcx*"], {HPCX}),
        (["protoc", "protobuf", "Protocol Buffers", "/usr/bin/protoc"], PROTOC),
        (["libprotobuf.so.32", "libprotobuf.so", "libprotobuf", "libprotobuf.so*"], {"libprotobuf32"}),
        ([f"{STRAY} protoc", f"{STRAY}/lib, protoc", f"protoc {STRAY}", f"{STRAY}:/usr/bin/protoc"], {STRAY, *PROTOC}),
        (["/opt/absent protoc"], PROTOC),
        ([SPACED, f"{SPACED}/lib"], {SPACED}),
        (["envs/train", "/opt/conda"], {"mpich"}),
    ],
)
def test_an_entry_protects_what_it_means_and_no_more(entries, meant):
    assert {entry: kept(entry) for entry in entries} == dict.fromkeys(entries, meant)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        *[(typo, "nearly libopenmpi3,") for typo in ("libopnempi3", "libopenmp3", "libopenmip3=4.1")],
        ("protobuf-compilr", "nearly protobuf-compiler,"),
        ("protoc opnmpi", "nearly openmpi,"),
        ("libprotobuff.so.32", "nearly libprotobuf.so.32,"),
        *[(typo, f"nearly {STRAY},") for typo in ("/usr/local/MPI", "/usr/locl/mpi", "usr/lcoal/mpi")],
        ("/usr/locl/mpi/lib", f"nearly {STRAY}/lib,"),
        ("~/local", f"nearly {LOCAL},"),
        ("$MPI_HOME/lib", "only .HOME and .USER"),
        ("/opt/{a,b}", "Braces"),
        *[(entry, "neither a name nor a path") for entry in ("../mpi", "^libopenmpi", "!mosh", ".")],
    ],
)
def test_a_mistake_is_refused(entry, message):
    with pytest.raises(Refusal, match=f"(?s)rankzero_purge_keep cannot hold.*{message}"):
        kept(entry)


@pytest.mark.parametrize(
    "entry",
    ["mosh", "mpicc", "protobuf-c", "libprotobuf-c1", "protobuf-c-compiler", "libopenmpi-doc", "mvapich2", "~bob/mpi",
     "/opt/hpcx-v2.19", "/usr/local/mpi4", "/opt/vendor/mpi", "/opt/other mpi", "/usr/locl/cuda"],
)  # fmt: skip
def test_an_entry_for_other_hosts_is_no_mistake(entry):
    assert kept(entry) == set()


@pytest.mark.parametrize("environment", ["/opt/my openmpi", "/usr/local/mpy", "/opt/conda/envs/trains"])
def test_the_stacks_own_environment_is_taken_as_it_is_even_before_it_is_made(environment):
    assert kept(environment) == set()


def test_a_near_miss_is_none_if_another_host_has_it_or_nothing_is_at_stake():
    policy = Policy(keep=["/opt/ompi"])
    scans = {"a": scan(copy(folder("/opt/impi"))), "b": scan(copy(folder("/opt/ompi")))}
    plans = decide_fleet(scans, dict.fromkeys(scans, policy))
    assert (going(plans["a"]), going(plans["b"])) == ({"/opt/impi"}, set())
    assert decide(scans["a"], replace(policy, mode="shadow")).removals == decide(scan(), policy).removals == []
    with pytest.raises(Refusal, match=r"^a: rankzero_purge_keep"):
        decide_fleet({"a": scans["a"]}, {"a": policy})
