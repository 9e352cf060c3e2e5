"""verify fails, with the right host and cause, on a host that broke after site."""

import pytest

from tests.hosts.support import failure

FOR_TORCHRUN = "DDP training as written for torchrun"


def test_a_stale_cache(fleet):
    library = "/usr/local/lib/libnew.so.1"
    fleet.root("node1", f"gcc -shared -x c /dev/null -Wl,-soname,libnew.so.1 -o {library}")
    message = failure(fleet.playbook("rankzero.stack.verify"), "node1")
    fleet.root("node1", f"rm {library}")
    assert "The loader's cache is stale" in message
    assert "libnew.so.1" in message


def test_open_mpi_comes_back_and_site_purges_it_again(fleet, has_apt):
    if not has_apt:
        pytest.skip("Red Hat's Open MPI stays out of the loader's cache")
    library = fleet.root("node2", "apt-cache depends openmpi-bin | grep -om1 'libopenmpi[0-9][0-9t]*'")
    # As if another package had brought it. One that was asked for by name would rightly stay so after restore.
    fleet.root("node2", f"apt-get install --yes --no-install-recommends {library}; apt-mark auto {library}")
    message = failure(fleet.playbook("rankzero.stack.verify"), "node2")
    assert "libmpi.so.40" in message
    assert library in message
    assert fleet.playbook("rankzero.stack.site", "--skip-tags=proof").returncode == 0
    assert "libmpi.so.40" not in fleet.root("node2", "ldconfig -p")


def test_a_removed_library_and_site_puts_it_back_without_compiling(fleet):
    fleet.root("node2", "rm /opt/rankzero/current/mpi/lib/libmpi.so.12")
    assert "/lib/libmpi.so.12 is missing" in failure(fleet.playbook("rankzero.stack.verify"), "node2")
    repair = fleet.playbook("rankzero.stack.site")
    assert repair.returncode == 0, repair.stdout
    assert "  unpack mpich-" in repair.stdout
    assert "  build " not in repair.stdout
    for proof in ("C allreduce", "mpi4py allreduce", "Horovod training", "DDP training over MPI", FOR_TORCHRUN):
        assert f"  {proof}: " in repair.stdout
    assert repair.stdout.count("ranks on 2 hosts") == 5
