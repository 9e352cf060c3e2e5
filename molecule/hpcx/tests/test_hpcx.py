"""HPC-X cannot be downloaded by a test. This is a stand-in: a real Open MPI and UCX in its layout."""

import re


def test_it_is_the_only_mpi_and_no_mpich_came_on_the_way(node):
    assert sorted(name.partition("-")[0] for name in node.file("/opt/rankzero/pkgs").listdir()) == [
        "hpcx",
        "launcher",
        "proof",
    ]
    assert not node.package("openmpi-bin").is_installed
    assert not node.file("/usr/local/mpi").exists


def test_ranks_on_both_hosts_use_its_ucx(hosts):
    output = hosts["node2"].check_output("timeout 60 mpiexec -H node1,node2 /opt/rankzero/current/proof/allreduce")
    assert len(re.findall(r"sum=3 .*\tucx=/opt/rankzero/pkgs/hpcx-\w+/hpcx/ucx/mt/lib/", output)) == 2
