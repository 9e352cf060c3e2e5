"""Each finding on a host that is really broken in that one way. The same host, mended, has none."""

import pytest

from lab import images
from tests.hosts import software
from tests.hosts.loader.direct import MANIFEST, MOUNTS, Host

HOME = f"/home/{images.USER}"
LIB = "/usr/lib/x86_64-linux-gnu"
CONDA = "/opt/conda/envs/old"
# What is left is Debian's Open MPI, its MPICH and its protobuf. The rest waits in /srv, where no scan looks.
MEND = f"""
mv /usr/local/mpi /srv/stray; mv {CONDA} /srv/conda; mv {LIB}/libprotobuf.a /srv
rm /etc/ld.so.conf.d/mpi.conf /etc/profile.d/mpi.sh
"""
RESET = f"""
for pair in stray:/opt/ompi conda:{CONDA}; do [ ! -e ${{pair#*:}} ] || mv ${{pair#*:}} /srv/${{pair%:*}}; done
rm -rf /usr/local/mpi /usr/local/*/* /opt/* /tmp/ran* /etc/ld.so.conf.d/000-*; cp /etc/skel/.bashrc {HOME}/
update-alternatives --quiet --auto mpirun; update-alternatives --quiet --auto mpi; ldconfig
"""
WITH_CONDA = f"mkdir -p /opt/conda/envs; mv /srv/conda {CONDA}; chmod +x {CONDA}/bin/mpiexec.hydra"
WITH_STRAY = "mv /srv/stray /opt/ompi"
BOTH = ["login shell", "ssh command"]


def in_shells(line):
    return f"sed -i '1i {line}' {HOME}/.bashrc"


@pytest.fixture(scope="module")
def started(fleet_of):
    host = Host(fleet_of([software.crowded()], options=MOUNTS))
    software.conda_environment(host.fleet, "node1", CONDA, "--no-deps", "mpich=4.1.2=h*", "libprotobuf=3.20.3")
    host.sh(MEND)
    return host


@pytest.fixture
def examine(started):
    def after(script, **options):
        started.sh(f"{RESET}\n{script}")
        result = started.module("examine_host", user=images.USER, prefix="/opt/rankzero", **options)
        assert "examination" in result, result
        return result["examination"]

    return after


def summary(examination):
    return [f"{finding['severity']} {finding['code']}" for finding in examination["findings"]]


def winners(examination, context):
    (found,) = (each["winners"] for each in examination["contexts"] if each["name"] == context)
    return {each["name"]: (each["kind"], each["version"], each["owner"], each["why"]) for each in found}


def test_a_good_host_has_no_finding_and_is_left_unchanged(started, examine):
    examination = examine(f"{WITH_CONDA}; {WITH_STRAY}; mkdir -p /opt/bare/conda-meta; {MANIFEST} > /tmp/before")
    assert started.sh(f"{MANIFEST} | diff /tmp/before - || true") == ""
    assert examination["findings"] == []
    login = winners(examination, "login shell")
    assert login["mpiexec"] == ("openmpi", "4.1.4", "dpkg", "PATH, then update-alternatives")
    assert login["libmpich.so.12"][:3] == ("mpich", "4.0.2", "dpkg")
    assert winners(examination, "ssh command") == winners(examination, "conda environment /opt/bare") == login
    conda = winners(examination, f"conda environment {CONDA}")
    assert conda["mpiexec"] == ("mpich", "4.1.2", "conda", "the environment's bin")
    assert conda["libmpi.so"] == ("mpich", "4.1.2", "conda", "the environment's lib")
    assert conda["protoc"][:2] == conda["google/protobuf"][:2] == ("protobuf", "3.20.3")


FAULTS = {
    "a library that is not cached": (
        f"cp {LIB}/libprotobuf.so.32 /usr/local/lib/",
        ["error stale-cache"],
        "/usr/local/lib/libprotobuf.so.32 is not cached",
    ),
    "another library that is not cached": (f"cp {LIB}/libz.so.1 /usr/local/lib/", ["warning stale-cache"], "libz.so.1"),
    "dangling links": (
        "ln -s /gone /usr/local/lib/libmpi.so.20; ln -s mpicc /usr/local/bin/mpicc; ln -s /gone/too /usr/local/mpi"
        "; ln -s /gone /usr/local/bin/unrelated; ln -s /gone /opt/compiler",
        ["error dangling-link", "warning dangling-link", "warning dangling-link"],
        "/usr/local/lib/libmpi.so.20 is a dangling link",
    ),
    "links in the stack's folder": (
        "mkdir -p /opt/rankzero/lib; touch /opt/rankzero/receipt.json; cd /opt/rankzero/lib"
        "; ln -s /gone libmpi.so; ln -s /gone libmpi.so.12; ln -s /gone/too /usr/local/lib/libmpi.so.20"
        f"; {in_shells('export LD_LIBRARY_PATH=/opt/rankzero/lib')}",
        ["error dangling-link", "warning dangling-link"],
        "Dangling links: /opt/rankzero/lib/libmpi.so; /opt/rankzero/lib/libmpi.so.12.",
    ),
    "alternatives that disagree": (
        "update-alternatives --quiet --set mpirun /usr/bin/mpirun.mpich",
        ["error mixed-mpi"],
        "mpiexec is MPICH 4.0.2 (/usr/bin/mpiexec), but mpicc is Open MPI 4.1.4",
    ),
    "another library in LD_LIBRARY_PATH": (
        f"{WITH_STRAY}; {in_shells('export LD_LIBRARY_PATH=/opt/ompi/lib')}",
        ["error mixed-mpi"],
        f"libmpi.so.40 through LD_LIBRARY_PATH, from {HOME}/.bashrc:1",
    ),
    "another library first in the cache": (
        f"{WITH_STRAY}; echo /opt/ompi/lib > /etc/ld.so.conf.d/000-x.conf; ldconfig",
        ["error mixed-mpi"],
        "libmpi.so.40 through the loader's cache, from /etc/ld.so.conf.d/000-x.conf:1",
    ),
    "a preloaded library": (
        in_shells(f"export LD_PRELOAD={LIB}/libmpich.so.12"),
        ["error mixed-mpi"],
        f"through LD_PRELOAD, from {HOME}/.bashrc:1",
    ),
    "a conda environment with a library and no launcher": (
        f"{WITH_CONDA}; chmod -x {CONDA}/bin/mpiexec.hydra",
        ["error mixed-mpi"],
        f"conda environment {CONDA}",
    ),
    "a launcher for login shells only": (
        f"{WITH_STRAY}; echo 'export PATH=/opt/ompi/bin:$PATH' >> {HOME}/.bashrc",
        ["warning mixed-mpi", "warning sessions-differ"],
        "as for remote ranks, mpiexec is Open MPI 4.1.4",
    ),
    "protoc against other headers": (
        f"{WITH_CONDA}; ln -s {CONDA}/bin/protoc /usr/local/bin/",
        ["error protoc-headers"],
        "protoc is protobuf 3.20.3 (/usr/local/bin/protoc), but the headers are protobuf 3.21.12",
    ),
    "a protoc that lost its library": (
        "cp /srv/conda/bin/protoc /usr/local/bin/; cp -r /srv/conda/include/google /usr/local/include/",
        ["error missing-library"],
        "does not find libprotoc.so.31",
    ),
    "a library that is cut short": (
        f"mkdir /opt/cut; head -c 9000 {LIB}/libmpich.so.12 > /opt/cut/libmpich.so.12"
        f"; {in_shells('export LD_LIBRARY_PATH=/opt/cut')}",
        ["error broken-library"],
        "The loader fails on libmpich.so.12",
    ),
    "Debian's static protobuf": (
        "cp /srv/libprotobuf.a /usr/local/lib/",
        ["warning static-without-pic"],
        "/usr/local/lib/libprotobuf.a holds R_X86_64",
    ),
    "OPAL_PREFIX of another Open MPI": (
        f"{WITH_STRAY}; {in_shells('export OPAL_PREFIX=/opt/ompi')}",
        ["error opal-prefix"],
        f"{HOME}/.bashrc:1 sets it",
    ),
    "a shell that exits": (in_shells("exit"), [*["error broken-shell"] * 2, "note partial"], "runs no command"),
}


@pytest.mark.parametrize(("damage", "expected", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_found_and_nothing_else(examine, damage, expected, words):
    examination = examine(damage)
    assert summary(examination) == expected
    assert any(words in str(value) for finding in examination["findings"] for value in finding.values())


def test_a_second_mpi_that_is_set_up_rightly_is_no_error(examine):
    line = "export OPAL_PREFIX=/opt/ompi PATH=/opt/ompi/bin:$PATH LD_LIBRARY_PATH=/opt/ompi/lib"
    examination = examine(f"{WITH_STRAY}; ln -sf libmpi.so.40 /opt/ompi/lib/libmpi.so; {in_shells(line)}")
    assert examination["findings"] == []
    assert winners(examination, "ssh command")["mpiexec"] == (
        "openmpi",
        "5.0.11",
        "nobody",
        f"PATH, from {HOME}/.bashrc:1",
    )


def test_what_it_finds_is_never_run_as_root(started, examine):
    """The program is a stand-in for a static protoc: it prints a version, and notes who ran it."""
    source = r'int main() { system("touch /tmp/ran-$(id -un)"); puts("libprotoc 25.3"); }'
    examination = examine(f"""
        echo '{source}' | gcc -w -x c - -o /usr/local/bin/protoc
        printf '#!/bin/sh\\ntouch /tmp/ran-$(id -un)\\n' | tee /usr/local/bin/mpicc > /usr/local/bin/mpiexec
        chmod 777 /usr/local/bin/*""")
    assert started.sh("ls /tmp/ran*") == "/tmp/ran-nobody"
    assert summary(examination) == ["error protoc-headers"]
    assert (examination["findings"][0]["where"], winners(examination, BOTH[0])["protoc"][1]) == (BOTH, "25.3")
