"""Real packages of every manager on one host. The last tests purge it."""

import json

import pytest

from tests.hosts import software
from tests.hosts.loader.direct import MANIFEST, MOUNTS
from tests.hosts.scan.scanner import Scanner, actions, copy_at, moved, plan_of, removed
from tests.hosts.support import module

VENV = "/home/trainer/project/.venv"
ORTOOLS = f"{VENV}/lib/python3.11/site-packages/ortools"
CHOSEN = ["mpich", "libmpich-dev"]
PREPARE = """
apt-get install --yes --no-install-recommends libprotobuf32:i386 mpi-default-dev libcoarrays-openmpi-dev locales
apt-mark auto libcoarrays-openmpi-dev  # as after `apt-get install libopenmpi-dev`, which recommends it
ln -s libmpich.so.12 /usr/lib/x86_64-linux-gnu/libmpi.so.12
ln -s /usr/bin/mpirun /usr/local/bin/mpirun
ln -s /usr/bin/orterun /usr/local/bin/orterun
"""


@pytest.fixture(scope="module")
def host(fleet_of):
    fleet = fleet_of([software.crowded()], options=MOUNTS)
    wheels = ("mpich==5.0.2", "mpi4py==4.1.2", "protobuf==5.29.3", "ortools==9.12.4544")
    software.virtual_environment(fleet, "node1", VENV, *wheels, owner="trainer")
    software.conda_environment(fleet, "node1", "/opt/conda", "--no-deps", "libprotobuf=3.5.2", "protobuf=3.5.2")
    software.conda_environment(fleet, "node1", "/opt/conda/envs/old", "--no-deps", "openmpi=3.1.0")
    software.conda_environment(fleet, "node1", "/opt/conda/envs/new", "--no-deps", "mpich=3.2.1", "libprotobuf=5.28.3")
    software.rpm_packages(fleet, "node1")
    fleet.root("node1", "dpkg --add-architecture i386; apt-get update" + PREPARE)
    return Scanner(fleet)


@pytest.fixture(scope="module")
def scan(host):
    return module(host.fleet, "node1", "conflict_info", check_mode=True)


def test_every_copy_is_found_once_and_nothing_else(scan):
    """Not protobuf-c, pip's protobuf, the copy inside ortools, the i386 twin, or /lib beside /usr/lib."""
    assert [(c["kind"], c["version"], c["owner"], c["prefix"], c["needed_by"]) for c in scan["copies"]] == [
        ("mpich", "5.0.2", "pip", VENV, []),
        ("mpich", "3.2.1", "conda", "/opt/conda/envs/new", []),
        ("mpich", "4.0.2", "dpkg", "/usr", []),
        ("openmpi", "3.1.0", "conda", "/opt/conda/envs/old", []),
        ("openmpi", "4.1.4", "dpkg", "/usr", ["openmpi"]),  # the rpm holds Debian's files, which load Debian's
        ("openmpi", "4.1.4", "rpm", "/usr/lib64/openmpi", ["solver"]),
        ("openmpi", "5.0.11", "nobody", "/usr/local/mpi", []),
        ("protobuf", "3.5.2", "conda", "/opt/conda", ["protobuf (conda, /opt/conda)"]),
        ("protobuf", "5.28.3", "conda", "/opt/conda/envs/new", []),
        ("protobuf", "3.21.12", "dpkg", "/usr", ["mosh", "protobuf-c-compiler"]),
        ("protobuf", "3.21.12", "nobody", "/usr/local", []),
    ]
    assert scan["skipped_places"] == {}
    assert "alternatives" in copy_at(scan, "/usr")["reached_by"]
    assert copy_at(scan, "/usr/local/mpi")["reached_by"] == ["PATH of the login shell", "the loader cache"]


def test_a_scan_changes_nothing_and_needs_no_root(host, scan):
    manifest = f"{MANIFEST} | grep -v '^/var/lib/rpm'"  # every reader of an SQLite database touches its -shm file
    before = host.sh(manifest)
    as_root, as_user = host.scan(), host.scan(as_user="trainer")
    assert host.sh(manifest) == before
    assert as_root["copies"] == as_user["copies"] == scan["copies"]
    assert as_user["skipped_places"] == {"/root": "not readable"}


def test_another_language_and_encoding_change_nothing(host):
    host.sh("localedef -i de_DE -f ISO-8859-1 de_DE; cp -a /usr/local/mpi /opt/größe")
    german = "cd /mnt/code; export LC_ALL=de_DE; ls /none 2>&1 | grep -q Zugriff;"
    code = "import json; from plugins.module_utils._scan.copies import find_copies as scan; "
    code += "print(json.dumps(scan('trainer', '/opt/rankzero').to_dict()))"
    found, expected = json.loads(host.sh(f'{german} python3 -Bc "{code}"')), host.scan()
    host.sh("rm -r /opt/größe")
    assert copy_at(found, "/opt/größe") and found["copies"] == expected["copies"]


def test_owners_of_single_files(host):
    paths = ["/bin/ls", "/usr/bin/ls", "/lib/x86_64-linux-gnu/libmpi.so.40", "/usr/lib64/openmpi/lib/libmpi.so",
             "/lib64/openmpi/bin/mpirun", "/usr/local/bin/orterun", "/usr/bin/l*"]  # fmt: skip
    code = f"import json, plugins.module_utils._packages.owners as o; print(json.dumps(o.package_owners({paths})))"
    owners = ["dpkg:coreutils", "dpkg:coreutils", "dpkg:libopenmpi3", "rpm:openmpi-devel", "rpm:openmpi"]
    assert host.python(code) == dict(zip(paths, owners))


def test_a_wheels_copy_on_the_search_path_is_reported_and_never_removed(host):
    host.sh(f"echo 'export LD_LIBRARY_PATH={ORTOOLS}/.libs' >/etc/profile.d/wheel.sh")
    scan = host.scan()
    host.sh("rm /etc/profile.d/wheel.sh")
    (found,) = [copy for copy in scan["copies"] if copy["bundled_in"]]
    assert (found["bundled_in"], found["reached_by"]) == ("ortools", ["LD_LIBRARY_PATH of the login shell"])
    assert removed(plan_of(scan, allow_dependents=True, remove=[VENV]), "pip") == {"mpich"}


def test_a_hold_and_a_pin_protect_a_package(host):
    host.sh("apt-mark hold protobuf-compiler; echo 'mpich ==3.2.1' >/opt/conda/envs/new/conda-meta/pinned")
    plan = plan_of(host.scan())
    host.sh("apt-mark unhold protobuf-compiler; rm /opt/conda/envs/new/conda-meta/pinned")
    assert "keep protobuf 3.21.12 in /usr (dpkg: protobuf-compiler): it is on hold" in map(str, plan.decisions)
    assert "protobuf-compiler" not in removed(plan, "dpkg") and "mpich" not in removed(plan, "conda")


def test_links_go_with_their_target_and_never_from_the_chosen_mpi(scan):
    links = {"/usr/lib/x86_64-linux-gnu/libmpi.so.12", "/usr/local/bin/mpirun", "/usr/local/bin/orterun"}
    assert moved(plan_of(scan, chosen_packages=CHOSEN, allow_dependents=True)) & links == {"/usr/local/bin/orterun"}
    assert moved(plan_of(scan, allow_dependents=True)) & links == links - {
        "/usr/local/bin/mpirun"
    }  # which follows the alternatives


def test_the_purge_keeps_what_is_needed_and_a_second_finds_nothing(host):
    plan = host.purge(chosen_packages=CHOSEN)
    assert removed(plan, "rpm") == {"openmpi-devel"}
    assert removed(plan, "dpkg") >= {"libopenmpi-dev", "mpi-default-dev", "libcaf-openmpi-3"}
    assert not removed(plan, "dpkg") & {"libopenmpi3", "openmpi-bin"}  # the rpm's programs load that library
    assert actions(plan, "/opt/conda") == {"keep"}
    assert "libprotobuf.so.32" in plan.needed_sonames
    host.sh("mosh-server --version; protoc-c --version; apt-get check; ! command -v protoc")
    assert plan_of(host.scan(), chosen_packages=CHOSEN).removals == []


def test_with_its_dependents_everything_but_the_chosen_mpi_goes(host):
    plan = host.purge(chosen_packages=CHOSEN, allow_dependents=True)
    assert {"mosh", "libprotobuf32:amd64"} <= removed(plan, "dpkg")
    assert removed(plan, "rpm") == {"openmpi", "solver"}
    assert removed(plan, "conda") == {"libprotobuf", "protobuf"}
    assert [copy["packages"] for copy in host.scan()["copies"]] == [["libmpich-dev", "libmpich12", "mpich"]]
    assert "HYDRA" in host.sh("! command -v orterun && /usr/local/bin/mpirun --version")
    host.sh("apt-get check; test -e /usr/lib/i386-linux-gnu/libprotobuf.so.32")
