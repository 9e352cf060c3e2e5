"""PyTorch 2.6.0, built to the end. It takes most of an hour, or more, unless .lab/software/ccache is warm."""

import pytest

from lab import images
from tests.hosts import software
from tests.hosts.pytorch import debian
from tests.hosts.support import changes, failure, proven, steps, variables

pytestmark = pytest.mark.long

SITE, VERIFY = "rankzero.stack.site", "rankzero.stack.verify"
OWN_BACKEND = "DDP training over PyTorch's own MPI backend"
SHOW = """python -c '
import importlib.util, torch
print(torch.__file__, torch.distributed.ProcessGroupMPI.__module__, importlib.util.find_spec("torch_mpi"))'"""


def start(fleet_of, hosts, **chosen):
    chosen = {"pytorch_mpi_method": "source", "pytorch_build_variables": debian.VARIABLES, **chosen}
    named = {f"rankzero_{name}": value for name, value in chosen.items()}
    fleet = fleet_of([debian.image()] * hosts, options=software.shared_ccache(), variables=named)
    debian.install_compiler(fleet, "node1")
    return fleet


def test_one_host_builds_it_and_two_train_over_its_backend(fleet_of):
    fleet = start(fleet_of, 2, components=["pytorch_mpi", "torchvision"], pytorch_source=str(debian.tree()))
    assert "lacks its submodules" in failure(fleet.playbook(SITE), "node1")
    assert fleet.root("node1", "ls /opt") == "quick"

    output = proven(fleet.playbook(SITE, *variables(pytorch_system_libs=True)))
    print(output)
    assert {"pytorch", "torchvision"} <= {*steps(output, "unpack")}
    assert f"{OWN_BACKEND}: 2 ranks on 2 hosts" in output
    assert "torchvision nms: 2 ranks on 2 hosts" in output
    file, *backend = fleet.ssh("node2", SHOW).stdout.split()
    assert file.startswith("/opt/rankzero/pkgs/python-")
    assert backend == ["torch.distributed.distributed_c10d", "None"]
    assert changes(fleet.playbook(SITE, *variables(pytorch_system_libs=True), "--skip-tags=proof")) == 0

    library = file.replace("__init__.py", "lib/libtorch_global_deps.so")
    fleet.root("node2", f"sed -i s/libmpi.so.12/libmpi.so.40/ {library}")
    assert "libmpi.so.40" in failure(fleet.playbook(VERIFY), "node2")


def test_a_developers_tree_is_built_in_place(fleet_of):
    tree, cache = f"/home/{images.USER}/pytorch", "/var/cache/rankzero/ccache"
    through_the_cache = {"CMAKE_C_COMPILER_LAUNCHER": "ccache", "CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}
    through_the_cache |= {"CCACHE_DIR": cache, "CCACHE_BASEDIR": tree, "CCACHE_READONLY": 1}
    build_variables = {**debian.VARIABLES, **through_the_cache}
    chosen = {"pytorch_editable": tree, "pytorch_system_libs": True, "pytorch_build_variables": build_variables}
    fleet = start(fleet_of, 1, components=["pytorch_mpi"], **chosen)
    software.copy(fleet, "node1", debian.tree(), tree)
    fleet.root("node1", f"chown -R {images.USER}: {tree}")
    assert f"{OWN_BACKEND}: 2 ranks on 1 host" in proven(fleet.playbook(SITE))
    assert fleet.ssh("node1", SHOW).stdout.startswith(f"{tree}/torch/__init__.py ")
