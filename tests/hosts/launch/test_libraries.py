"""The real libraries on two hosts. The results go into results.json, and from there into docs/jobs.md."""

import pytest

from lab import images
from tests.hosts.launch import training
from tests.hosts.support import proven

pytestmark = pytest.mark.long
# The name in the docs -> the distribution, and the script.
LIBRARIES = {
    "PyTorch's DDP": ("torch", "with_ddp.py gloo"),
    "accelerate": ("accelerate", "with_accelerate.py"),
    "transformers' Trainer": ("transformers", "with_transformers.py"),
    "Lightning": ("lightning", "with_lightning.py"),
    "DeepSpeed": ("deepspeed", "with_deepspeed.py"),
    "Horovod": ("horovod", "with_horovod.py"),
}
REQUIREMENTS = ["accelerate==1.16.0", "transformers==5.27.1", "lightning==2.6.6", "deepspeed==0.20.4"]
MEET = "--master_addr=$MASTER_ADDR --master_port=$MASTER_PORT"
NESTED = {
    "torchrun": f"torchrun --nnodes=2 --nproc_per_node=2 --node_rank=$RANK {MEET} with_accelerate.py",
    "deepspeed": f"deepspeed --no_ssh -H hosts --node_rank=$RANK {MEET} with_deepspeed.py",
}


@pytest.fixture(scope="module")
def fleet(fleet_of):
    chosen = {"rankzero_components": ["horovod", "pytorch_mpi"], "rankzero_python_requirements": REQUIREMENTS}
    started = fleet_of([images.base()] * 2, variables=chosen)
    assert "DDP training as written for torchrun: 2 ranks on 2 hosts" in proven(started.playbook("rankzero.stack.site"))
    training.send_scripts(started)
    return started


@pytest.mark.parametrize("library", LIBRARIES)
def test_it_trains_as_one_world(fleet, library):
    distribution, script = LIBRARIES[library]
    version = fleet.ssh("node1", f"python -m pip show {distribution} | sed -n 's/^Version: //p'").stdout.strip()
    backends = {"mpiexec": training.under_mpiexec(fleet, script)}
    backends["torchrun"] = "" if library == "Horovod" else training.under_torchrun(fleet, script)
    training.record(library, version=version, **backends)


@pytest.mark.parametrize("launcher", NESTED)
def test_a_launcher_under_mpiexec_starts_its_own_world(fleet, launcher):
    for host in training.HOSTS:
        fleet.root(host, "printf 'node1 slots=2\\nnode2 slots=2\\n' > /tmp/hosts")
    training.trained_together([training.mpiexec(fleet, f"sh -c '{NESTED[launcher]}'", 1)], 2)


def test_accelerate_launch_with_one_process_stays_alone_as_it_would_without_mpiexec(fleet):
    done = training.mpiexec(fleet, "accelerate launch --cpu --num_processes=1 with_accelerate.py", 1)
    assert (done.returncode, done.stdout.count("TRAINED 0 1 ")) == (0, 2), done


def test_the_host_that_built_nothing_compiles_at_run_time(fleet):
    script = "import torch; print(torch.compile(lambda x: x * 2 + 1)(torch.ones(1)).item())"
    done = fleet.ssh("node2", f"python -c '{script}'")
    assert done.stdout == "3.0\n", done.stderr
