"""Both sources of MPICH serve programs that were built for upstream MPICH."""

import re
import subprocess
import sys

import pytest

from lab import images
from tests.hosts import manifest
from tests.hosts.support import changes

SITE = "rankzero.stack.site"
USERS_PROGRAM = """
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
  int one = 1, sum;
  MPI_Init(&argc, &argv);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%d\\n", sum);
  MPI_Finalize();
}
"""


@pytest.mark.long
def test_the_default_ends_cleanly_200_times_in_a_row(pair):
    assert changes(pair.playbook(SITE)) > 0
    for name in ("node1", "node2"):
        pair.root(name, "cat > /tmp/own.c", stdin=USERS_PROGRAM.encode())
        assert pair.ssh(name, "mpicc /tmp/own.c -o /tmp/own").returncode == 0
    once = "timeout 60 mpiexec -hosts node1:2,node2:2 /tmp/own </dev/null"
    done = pair.ssh("node1", f"for run in $(seq 200); do {once} || exit; done")
    assert (done.returncode, done.stdout) == (0, "4\n" * 800)


@pytest.mark.long
def test_the_distributions_package_serves_the_mpi4py_wheel(fleet_of, tmp_path):
    """On one host: across hosts, Debian 12's package hangs at random."""
    fleet = fleet_of([images.polluted()], variables={"rankzero_components": []})
    download = ["download", "--only-binary=:all:", "--python-version=3.11", f"--dest={tmp_path}", "mpi4py==4.1.2"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    unpack = "cat > /tmp/wheel; python3 -m zipfile --extract /tmp/wheel /tmp/site"
    fleet.root("node1", unpack, stdin=next(tmp_path.glob("*.whl")).read_bytes())
    before = manifest.take(fleet, "node1")
    ask = "PYTHONPATH=/tmp/site /usr/bin/python3 -c 'from mpi4py import MPI; print(MPI.get_vendor())'"
    for source, version in (("distribution", "(4, 0, 2)"), ("wheel", "(5, 0, 2)"), ("distribution", "(4, 0, 2)")):
        assert changes(fleet.playbook(SITE, "-e", f"rankzero_mpich_source={source}")) > 0
        assert changes(fleet.playbook(SITE, "-e", f"rankzero_mpich_source={source}")) == 0
        assert fleet.ssh("node1", ask).stdout == f"('MPICH', {version})\n"
        assert fleet.ssh("node1", f"env -i {ask}").stdout == f"('MPICH', {version})\n"  # through the loader cache
    assert re.search(r"libmpi\.so\.12 +MPICH 4\.0\.2 ", fleet.playbook("rankzero.stack.doctor").stdout)
    assert changes(fleet.playbook("rankzero.stack.restore")) > 0
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []


@pytest.mark.long
def test_a_fleet_of_two_distributions(fleet_of, tmp_path):
    variables = {"rankzero_components": [], "rankzero_store": str(tmp_path)}
    fleet = fleet_of([images.polluted(), images.polluted("trixie")], variables=variables)
    done = fleet.playbook(SITE)
    assert "Result: proven." in done.stdout, done.stdout
    assert (done.stdout.count("  build mpich-"), done.stdout.count("  build proof-")) == (1, 2)
