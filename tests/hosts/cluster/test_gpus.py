"""What can be shown without a GPU. nvidia-smi is a stand-in; nvcc, PyTorch's CUDA wheel and NCCL are real."""

import os
import re
import shutil
from pathlib import Path

import pytest

from lab import images
from tests.hosts import gpus
from tests.hosts.support import changes, failure, variables

pytestmark = pytest.mark.long

SITE, VERIFY = "rankzero.stack.site", "rankzero.stack.verify"


def test_slots_come_from_gpus_and_a_busy_host_holds_back_the_switch(fleet_of, equipped):
    fleet = fleet_of([equipped] * 2, variables={"rankzero_components": []})
    gpus.pretend(fleet, "node1", "A100", "A100", "A100", held=2)
    gpus.pretend(fleet, "node2", "A100")
    done = fleet.playbook(SITE)
    assert "Nothing was purged or activated." in done.stdout
    fleet.root("node2", "test ! -e /opt/rankzero/current")
    assert "C allreduce: 1 rank on 1 host" in done.stdout
    assert "Result: partial. Busy, and not proven: node1." in done.stdout
    assert "on node1, process 4242 (python) holds GPU 2" in failure(done, "node1")
    assert changes(fleet.playbook(SITE, "--skip-tags=proof")) > 0
    assert fleet.root("node1", "cat /opt/rankzero/hostfile") == "node1:3\nnode2:1"
    gpus.pretend(fleet, "node1", "A100", "A100", "A100")
    assert "Result: proven on CPUs only." in fleet.playbook(VERIFY).stdout


def test_an_image_builder_compiles_horovod_with_nccl(fleet_of):
    """With this machine's CUDA 13 toolkit. The result is then run on the CPU, and must not count as proven."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).resolve()
    if not shutil.which(toolkit / "bin/nvcc"):
        pytest.skip("this needs a CUDA 13 toolkit in CUDA_HOME")
    fleet = fleet_of([images.base()], options=["--volume", f"{toolkit}:/usr/local/cuda:ro"])
    chosen = variables(components="horovod,pytorch_mpi", pytorch_version="2.14.1", gpu_architectures="8.0,sm_90")
    done = fleet.playbook(SITE, "--skip-tags=proof", *chosen)
    assert changes(done) > 0
    assert re.search(r"Stack: CUDA 13.0, Horovod 0.28.1, MPICH 5.0.2, NCCL 2\.", done.stdout)
    library = "/opt/rankzero/current/python/lib/*/site-packages/horovod/torch/mpi_lib_v2*.so"
    assert re.search(r"libnccl.so.2 => /opt/rankzero/\S+/nvidia/nccl/", fleet.root("node1", f"ldd {library}"))
    assert {"80", "90"} <= set(fleet.root("node1", f"grep -aoP -- '-arch sm_\\K\\d+' {library}").split())
    assert "[X] NCCL" in fleet.ssh("node1", "horovodrun --check-build").stdout
    trained = fleet.ssh("node1", "mpiexec -n 2 python /opt/rankzero/current/proof/ranks.py horovod cpu")
    assert trained.stdout.count("sum=3 ") == 2, trained
    assert "nvidia-smi shows none here" in failure(fleet.playbook(VERIFY, "--tags=proof"), "node1")
    gpus.pretend(fleet, "node1", "A100")
    assert "Horovod training ended with status" in failure(fleet.playbook(VERIFY, "--tags=proof"), "node1")
