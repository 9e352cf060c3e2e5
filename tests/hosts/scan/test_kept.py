"""Real programs, one on each sort of copy, run on several ranks after a purge. The first test purges the host."""

import json

import pytest

from plugins.module_utils._base.errors import Refusal
from tests.hosts import software
from tests.hosts.loader.direct import MOUNTS
from tests.hosts.scan.scanner import Scanner, actions, moved, plan_of, removed

HOME = "/home/trainer"
DEBIAN = "/usr/lib/x86_64-linux-gnu"
# The folder of each copy: the program that needs it, and its launcher.
KEPT = {
    f"{DEBIAN}/openmpi": ("cp2k.popt", "/usr/bin/mpirun"),
    f"{DEBIAN}/mpich": ("solver-1.2", "/usr/bin/mpiexec.mpich"),
    "/usr/lib64/mpich": ("rpm.job", "/usr/lib64/mpich/bin/mpiexec"),
    "/usr/local/mpi": ("sim.mpi", "/usr/local/mpi/bin/mpirun"),
    "/usr/local": ("spread.v2", "/usr/local/bin/mpirun"),
    "/opt/mpich-whole": ("whole.py", "/opt/mpich-whole/bin/mpirun"),
    f"{HOME}/.local": (".hidden", f"{HOME}/.local/bin/mpirun"),
    "/opt/conda/envs/open": ("open.3", "/opt/conda/envs/open/bin/mpirun"),
    "/opt/conda/envs/mpich": ("mpich.3", "/opt/conda/envs/mpich/bin/mpirun"),
    f"{HOME}/venv": ("wheel.5", f"{HOME}/venv/bin/mpiexec"),
}
SUM = r"""
#include <mpi.h>
#include <stdio.h>
int main(int count, char **words) {
    int rank, size, sum;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (!rank) printf("%d ranks, sum %d\n", size, sum);
    return MPI_Finalize();
}
"""
# A stand-in for ssh, so that a launcher starts its daemon for another host on this one.
LOCAL_SSH = '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nshift\ntouch /tmp/reached\nexec sh -c "$*"\n'
# As on SUSE, the library is a package that does not depend on the launcher.
RPM_SPEC = """
Name: mpich
Version: 3.2.1
Release: 1
Summary: Launcher
License: BSD
AutoReqProv: no
Requires: mpich-libs
%define __os_install_post %{nil}
%define _build_id_links none
%define _binary_payload w0.ufdio
%define _unpackaged_files_terminate_build 0
%description
%package libs
Summary: Library
AutoReqProv: no
%description libs
%package devel
Summary: Headers
AutoReqProv: no
Requires: mpich
%description devel
%install
mkdir -p %{buildroot}/usr/lib64; mv /usr/lib64/mpich %{buildroot}/usr/lib64/
%files
/usr/lib64/mpich/bin/mpiexec*
/usr/lib64/mpich/bin/hydra*
%files libs
/usr/lib64/mpich/lib/libmpi.so.*
%files devel
/usr/lib64/mpich/include
/usr/lib64/mpich/lib/libmpi.so
"""


@pytest.fixture(scope="module")
def host(fleet_of):
    fleet = fleet_of([software.crowded()], options=MOUNTS)
    for path in (f"{HOME}/.local", "/opt/conda/envs/open"):
        software.copy(fleet, "node1", software.conda_files(path, "--no-deps", "openmpi=3.1.0"), path)
    for path in ("/usr/lib64/mpich", "/opt/mpich-whole", "/usr/local", "/opt/conda/envs/mpich"):
        software.copy(fleet, "node1", software.conda_files(path, "--no-deps", "mpich=3.2.1"), path)
    software.copy(fleet, "node1", software.conda_files("/srv/fortran", "--no-deps", "libgfortran4"), "/srv/fortran")
    software.virtual_environment(fleet, "node1", f"{HOME}/venv", "mpich==5.0.2")
    for path, text in {"/srv/sum.c": SUM, "/srv/ssh": LOCAL_SSH, "/srv/mpich.spec": RPM_SPEC}.items():
        fleet.root("node1", f"install /dev/stdin {path}", stdin=text.encode())
    fleet.root(
        "node1",
        f"""rm -r /usr/local/conda-meta /opt/mpich-whole/conda-meta {HOME}/.local/conda-meta
        echo '%_dbpath /var/lib/rpm' | install -D -m 644 /dev/stdin /etc/rpm/macros.database
        rpmbuild --quiet -bb --define '_topdir /var/tmp/rpm' /srv/mpich.spec; rpm --install /var/tmp/rpm/RPMS/*/*
        cp -a /srv/fortran/lib/libgfortran.so.4* /usr/lib/; ldconfig""",
    )
    return Scanner(fleet)


@pytest.fixture(scope="module")
def unused(host):
    """The scan before there is any program."""
    return host.scan()


@pytest.fixture(scope="module")
def plan(host, unused):
    for folder, (program, __) in KEPT.items():
        include, library, search = f"{folder}/include", f"$(ls {folder}/lib/libmpi.so.??)", f"{folder}/lib"
        if folder == f"{DEBIAN}/openmpi":
            library, search = f"{DEBIAN}/libmpi.so.40", DEBIAN
        elif folder == f"{DEBIAN}/mpich":
            include, library = "/usr/include/x86_64-linux-gnu/mpich", "-lmpich"
        host.sh(f"gcc -I{include} /srv/sum.c {library} -Wl,-rpath,{search} -o {HOME}/{program}")
    host.sh(
        f"mv {HOME}/spread.v2 /srv/; ln -s /srv/spread.v2 {HOME}/; ln -s /srv/spread.v2 /usr/local/bin/"
    )  # in no tree
    return host.purge()


def test_only_what_builds_need_goes(host, plan):
    assert removed(plan, "dpkg") >= {"libopenmpi-dev", "libmpich-dev"}
    assert removed(plan, "rpm") == {"mpich-devel"}
    assert moved(plan) >= {
        f"{top}/{file}" for top in ("/usr/local", f"{HOME}/.local") for file in ("bin/mpicc", "include/mpi.h")
    }
    line = f"keep Open MPI 4.1.4 in /usr (dpkg: libopenmpi3, openmpi-bin, openmpi-common): needed by {HOME}/cp2k.popt"
    assert line in map(str, plan.decisions)
    assert plan_of(host.scan()).removals == []


@pytest.mark.parametrize("folder", KEPT)
def test_a_program_of_any_name_still_runs_through_its_daemon(host, plan, folder):
    program, launcher = KEPT[folder]
    if "HYDRA" in host.sh(f"{launcher} --version"):
        options = "-launcher ssh -launcher-exec /srv/ssh -hosts 127.0.0.2 -localhost 127.0.0.1"
    else:
        options = "--mca plm_rsh_agent /srv/ssh --mca btl self,tcp --mca pml ob1 --bind-to none -H second:3"
    job = f"PATH={launcher.rpartition('/')[0]}:$PATH timeout 40 {launcher} {options} -n 3 {HOME}/{program}"
    assert "3 ranks, sum 3" in host.sh(f"rm -f /tmp/reached; runuser trainer -c 'cd; {job}'; test -e /tmp/reached")


@pytest.mark.parametrize(
    ("entry", "prefix", "packages"),
    [
        ("~/.local", f"{HOME}/.local", set()),
        ("~trainer/venv/", f"{HOME}/venv", set()),
        ("usr/local/mpi", "/usr/local/mpi", set()),
        ("prte_info", "/usr/local/mpi", set()),
        ("envs/open", "/opt/conda/envs/open", set()),
        ("/opt/conda/envs/open/bin/orted", "/opt/conda/envs/open", set()),
        ("libopenmpi3 libmpich12", "", {"libopenmpi3", "openmpi-bin", "libmpich12", "mpich"}),
        ("/usr/bin/mpirun", "", {"libopenmpi3", "openmpi-bin"}),
        ("/bin/mpicc", "", {"libopenmpi3", "openmpi-bin", "libopenmpi-dev"}),
        ("/lib/x86_64-linux-gnu/libmpich.so.12", "", {"libmpich12", "mpich"}),
        ("/usr/include/x86_64-linux-gnu/mpich/mpio.h", "", {"libmpich12", "mpich", "libmpich-dev"}),
    ],
)
def test_the_keep_list_on_a_real_host(unused, entry, prefix, packages):
    without, plan = plan_of(unused), plan_of(unused, keep=[entry])
    assert not prefix or (actions(without, prefix), actions(plan, prefix)) == ({"purge"}, {"keep"})
    assert removed(without, "dpkg") - removed(plan, "dpkg") - {"openmpi-common"} == packages


def test_the_host_follows_the_links_of_the_keep_list_and_knows_what_exists(host, plan):
    host.sh("cp -a /opt/mpich-whole /opt/mpich-spare; ln -s /opt/mpich-spare /srv/mpi; mkdir /opt/mpich-spore")
    keep = ["/srv/mpi/", "/opt/mpich-spore"]
    scan = host.python(f"""if True:
        import json, plugins.module_utils._scan.copies as copies
        print(json.dumps(copies.find_copies("trainer", "/opt/rankzero", keep={keep}).to_dict()))
    """)
    host.sh("rm -r /opt/mpich-sp?re /srv/mpi")
    assert [actions(plan_of(scan, keep=[entry]), "/opt/mpich-spare") for entry in keep] == [{"keep"}, {"purge"}]
    with pytest.raises(Refusal, match="nearly /opt/mpich-spare"):
        plan_of(scan, keep=["/opt/mpich-spere"])


def test_another_stack_and_what_it_uses_are_never_purged(host, plan):
    """The stacks are stand-ins: a sealed folder with a real MPI in it, and the fields of a receipt that count."""
    adopted = {"mpi": {"library": "/opt/mpich-adopted/lib/libmpi.so.12.1.0"}}  # which has been updated since
    receipts = {
        "/srv/in-path": "[damaged",
        f"{HOME}/stacks/walked": json.dumps({"mpi": {"library": ""}, "previous": adopted}),
        "/srv/far": json.dumps({"settings": {"mpi": "mpich", "mpich_source": "distribution"}}),
        "/opt/rankzero": json.dumps({"mpi": {"library": "/opt/mpich-former/lib/libmpi.so.12"}}),
    }
    for prefix, receipt in receipts.items():
        host.sh(
            f"mkdir -p {prefix}/pkgs/a; touch {prefix}/pkgs/a/.rankzero.json; echo '{receipt}' >{prefix}/receipt.json"
        )
    inside, unsealed = "/srv/in-path/pkgs/a", "/srv/other/pkgs/a"
    host.sh(f"""
        for to in {inside} {unsealed} /opt/mpich-adopted /opt/mpich-former; do
            mkdir -p $to; cp -a /opt/mpich-whole/. $to
        done
        echo 'PATH={inside}/bin:{unsealed}/bin:$PATH' >/etc/profile.d/other.sh; rm {HOME}/solver-1.2
    """)
    scan = host.python("""if True:
        import json, plugins.module_utils._scan.copies as copies
        print(json.dumps(copies.find_copies("trainer", "/opt/rankzero", ["/srv/in-path"], ["/srv/far"]).to_dict()))
    """)
    plan = plan_of(scan, remove=["/srv/in-path", "/opt/mpich-adopted"])
    assert moved(plan) == {unsealed, "/opt/mpich-former"}
    assert {decision.reason for decision in plan.decisions} >= {
        "it is a piece of the stack in /srv/in-path",
        f"it is used by the stack in {HOME}/stacks/walked",
        "it is used by the stack in /srv/far",
    }
    assert removed(plan, "dpkg") == set()
    assert removed(plan_of(host.scan()), "dpkg") == {"libmpich12", "mpich"}
