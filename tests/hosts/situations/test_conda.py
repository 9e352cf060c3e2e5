"""The user's own conda environment, in a home folder that only they can enter. It has a real MPICH of its own, whose
header is edited to declare MPI-2 and to stop any build that reads it.
"""

import pytest

from lab import images
from tests.hosts import manifest, python_sources, software
from tests.hosts.support import changes, failure, proven, situation, steps, variables

pytestmark = pytest.mark.long
SITE, VERIFY, DOCTOR = (f"rankzero.stack.{name}" for name in ("site", "verify", "doctor"))
OWN = f"/home/{images.USER}/miniconda3/envs/train"
NAMES = ("node1", "node2")
SPOIL = f"""
sed -i -e 's/define MPI_VERSION .*/define MPI_VERSION 2/' -e '1i #error the wrong mpi.h' {OWN}/include/mpi.h
chown -R {images.USER}: ~{images.USER}; chmod 700 ~{images.USER}
"""


def install(fleet, pytorch):
    for name in NAMES:
        specs = ("python=3.10", f"pytorch={pytorch}=cpu_generic*", "numpy", "mpich=4.1.2=h*")
        software.conda_environment(fleet, name, OWN, *specs)
        fleet.root(name, SPOIL)


@pytest.fixture(scope="module")
def fleet(fleet_of):
    started = fleet_of([software.builder()] * 2, options=software.shared_ccache())
    install(started, "2.6.0")
    return started


@pytest.fixture(scope="module")
def before(fleet):
    return manifest.take(fleet, "node2")


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    requirements = [python_sources.kernels(tmp_path_factory.mktemp("sources")), "tqdm"]
    return *situation("horovod-in-a-conda-environment"), *variables(python_env=OWN, python_requirements=requirements)


def test_its_old_mpi_is_refused_and_so_is_a_folder_that_is_no_environment(fleet, before, chosen):
    done = fleet.playbook(SITE, *chosen, *variables(mpi="existing", mpi_prefix=OWN), "--limit=node2")
    assert "The stack needs MPI >=3, not 2" in failure(done, "node2")
    done = fleet.playbook(SITE, *variables(python_env="/usr"), "--limit=node2")
    assert "/usr is no Python environment" in failure(done, "node2")
    assert changes(fleet.playbook(SITE, *chosen, "--check")) > 0
    assert manifest.differences(before, manifest.take(fleet, "node2")) == []


def test_horovod_is_built_against_the_stacks_mpi_and_one_file_is_added(fleet, before, chosen):
    assert "Horovod training: 2 ranks on 2 hosts" in proven(fleet.playbook(SITE, *chosen))
    inside = [line for line in manifest.differences(before, manifest.take(fleet, "node2")) if line[1:].startswith(OWN)]
    assert [line.partition(":")[0] for line in inside] == [f"'{OWN}/lib/python3.10/site-packages/rankzero.pth'"]
    shown = "import sys, kernels, tqdm; print(sys.prefix, kernels.torch, kernels.mpi.split()[2])"
    assert fleet.ssh("node2", f"python -c '{shown}'").stdout.split() == [OWN, "2.6.0", "5.0.2"]
    assert fleet.ssh("node1", "horovodrun -np 2 -H node1:1,node2:1 python -c 'import horovod.torch'").returncode == 0
    assert changes(fleet.playbook(SITE, *chosen, "--skip-tags=proof")) == 0
    assert "was built for" not in fleet.playbook(DOCTOR).stdout


def test_after_the_user_upgrades_pytorch_it_is_noticed_and_rebuilt(fleet, chosen):
    pth = f"{OWN}/lib/python3.10/site-packages/rankzero.pth"
    for name in NAMES:
        fleet.root(name, f"mv {pth} /tmp/pth; rm -r {OWN}")
    install(fleet, "2.7.1")
    for name in NAMES:
        fleet.root(name, f"mv /tmp/pth {pth}")
    stale = "horovod 0.28.1 was built for PyTorch 2.6.0"
    assert stale in failure(fleet.playbook(VERIFY, "--limit=node1"), "node1")
    doctor = fleet.playbook(DOCTOR)
    assert doctor.returncode != 0
    assert stale in doctor.stdout
    assert steps(proven(fleet.playbook(SITE, *chosen)), "build") == ["horovod", "py_kernels"]
    assert fleet.ssh("node2", "python -c 'import kernels; print(kernels.torch)'").stdout == "2.7.1\n"


def test_the_backend_for_its_stock_pytorch(fleet):
    """CPU tensors and MPICH's wheel stand in for GPUs and a CUDA-aware MPICH."""
    on_cpus = variables(python_env=OWN, mpich_source="wheel", mpich_cuda=False)
    output = proven(fleet.playbook(SITE, *situation("cuda-aware-pytorch"), *on_cpus))
    assert "DDP training over MPI: 2 ranks on 2 hosts" in output


def test_restore_takes_all_of_it_out(fleet):
    assert changes(fleet.playbook("rankzero.stack.restore")) > 0
    assert fleet.root("node2", f"find {OWN} -iname '*rankzero*' -o -name 'horovod*' -o -name 'torch_mpi*'") == ""
    assert fleet.ssh("node2", f"{OWN}/bin/python -c 'import torch'").returncode == 0
