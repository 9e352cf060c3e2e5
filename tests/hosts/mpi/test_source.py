"""MPICH compiled for real, from Debian 12's source archive, against a libfabric in AWS's place."""

import pytest

from lab import images
from tests.hosts import software
from tests.hosts.support import changes, proven, variables

SITE = "rankzero.stack.site"
_INSTALL_SLURM = "apt-get update; apt-get install --yes --no-install-recommends libslurm-dev"


@pytest.mark.long
def test_with_a_named_device_libfabric_and_slurm(fleet_of, tmp_path):
    """conda-forge's libfabric is a stand-in for AWS's: the same library, with no EFA to find."""
    fleet = fleet_of([images.derived("libslurm", images.polluted(), _INSTALL_SLURM)] * 2)
    for name in ("node1", "node2"):
        software.conda_environment(fleet, name, "/opt/libfabric", "libfabric=1.22")
    chosen = variables(
        components=[],
        store=tmp_path,
        mpich_source="source",
        mpich_version="4.0.2",
        mpich_device="ch4:ofi",
        mpich_libfabric="/opt/libfabric",
        mpich_slurm="/usr",
        mpich_configure="--enable-fast=O0 --disable-romio --with-datatype-engine=dataloop",  # a quicker build
    )
    assert "MPI over TCP (eth0)" in proven(fleet.playbook(SITE, *chosen))
    assert "ch4:ofi" in fleet.ssh("node2", "mpichversion --device").stdout
    loaded = fleet.ssh("node2", "env -i ldd /opt/rankzero/current/mpi/lib/libmpi.so.12 $(command -v mpiexec)").stdout
    assert "libfabric.so.1 => /opt/libfabric/lib/" in loaded
    assert "libslurm.so" in loaded
    assert changes(fleet.playbook(SITE, "--skip-tags=proof", *chosen)) == 0
