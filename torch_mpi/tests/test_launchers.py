"""Which launchers MPI is offered under. Slurm and the other MPI are stand-ins: only their variables."""

import importlib.util
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import launch
import pytest

INSTALLED = Path(importlib.util.find_spec("torch_mpi").origin).parent
FAMILY = json.loads((INSTALLED / "build.json").read_text())["mpi_family"]
HYDRA = {"PMI_RANK": "0", "PMI_SIZE": "2", "MPI_LOCALNRANKS": "1"}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2", "PMIX_RANK": "0"}
OURS, OTHER = (HYDRA, OPEN_MPI) if FAMILY == "mpich" else (OPEN_MPI, HYDRA)
PMI2, PMIX = {"PMI_RANK": "0", "PMI_SIZE": "2"}, {"PMIX_RANK": "0"}
OUR_PROTOCOL, OTHER_PROTOCOL = (PMI2, PMIX) if FAMILY == "mpich" else (PMIX, PMI2)
SRUN = {"SLURM_PROCID": "0", "SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2"}
RANKS = {"RANK": "0", "WORLD_SIZE": "2", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1"}
TORCHRUN = {**RANKS, "TORCHELASTIC_RUN_ID": "none"}

# Each case is the launchers from the outermost in, and a part of the name of the one that is foreign.
CASES = {
    "none": ([{}], None),
    "a batch script": ([{"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}], None),
    "what keeps the other MPI from starting": ([{"PMI_PORT": "a sentence", "OMPI_MCA_pml": "a sentence"}], None),
    "mpiexec": ([OURS], None),
    "mpiexec that sets torchrun's variables": ([{**OURS, **RANKS}], None),
    "mpiexec and a wrapper that sets them": ([OURS, RANKS], None),
    "mpiexec in a torchrun of another size": ([{**TORCHRUN, "WORLD_SIZE": "8"}, OURS], None),
    "mpiexec in an srun of another size": ([{**SRUN, "SLURM_STEP_NUM_TASKS": "8"}, OURS], None),
    "mpiexec in the other MPI's": ([OTHER, OURS], None),
    "srun for our MPI": ([{**SRUN, **OUR_PROTOCOL}], None),
    "srun for the other MPI": ([{**SRUN, **OTHER_PROTOCOL}], "srun"),
    "srun for none": ([SRUN], "srun"),
    "torchrun with one process on each host": ([TORCHRUN], "torchrun"),
    "torchrun in mpiexec": ([OURS, TORCHRUN], "torchrun"),
    "DeepSpeed in mpiexec": ([OURS, {**RANKS, "CROSS_SIZE": "2"}], "DeepSpeed"),
    "workers of a script in mpiexec": ([OURS, {**RANKS, "WORLD_SIZE": "4"}], "other than mpiexec"),
    "variables set by hand": ([RANKS], "other than mpiexec"),
    "horovodrun": ([{"HOROVOD_GLOO_RENDEZVOUS_ADDR": "127.0.0.1"}], "horovodrun"),
    "the other MPI's mpiexec": ([OTHER], "'s mpiexec"),
}
ASK = """
import sys, types
sys.modules["torch"] = types.ModuleType("torch")  # the answer does not depend on it, and it takes seconds
from torch_mpi import _launcher
print(_launcher.foreign())
"""
START = """
import torch.distributed as dist
print("available:", dist.is_mpi_available())
dist.init_process_group("mpi")
print("size:", dist.get_world_size())
"""
# As accelerate chooses.
CHOOSING = """
import torch, torch.distributed as dist
try:
    dist.init_process_group("mpi")
except RuntimeError as refusal:
    print(refusal)
dist.init_process_group("mpi" if dist.is_mpi_available() else "gloo")
dist.all_reduce(total := torch.ones(1))
print(f"{dist.get_backend()} sums to {total.item()}, loaded {'libtorch_mpi' in open('/proc/self/maps').read()}")
dist.destroy_process_group()
"""


@pytest.mark.parametrize("case", CASES)
def test_the_innermost_launcher_decides(case):
    launchers, foreign = CASES[case]
    command = []
    for variables in launchers:  # the shell stays as the parent of the next
        command += ["env", *(f"{name}={value}" for name, value in variables.items()), "sh", "-c", '"$@"; exit', "sh"]
    answer = subprocess.check_output([*command, sys.executable, "-c", ASK], env={"PATH": os.defpath}, text=True)
    assert foreign in answer if foreign else answer == "None\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_under_torchrun_in_mpiexec_a_script_gets_gloo_and_mpi_is_refused(tmp_path):
    (script := tmp_path / "choosing.py").write_text(CHOOSING)
    torchrun = f"--nnodes=2 --master-addr=127.0.0.1 --master-port={free_port()}"
    rank = "os.environ.get('PMI_RANK') or os.environ['PMIX_RANK']"
    start = f"import os, torch.distributed.run as r; r.main([*{torchrun.split()}, '--node-rank', {rank}, '{script}'])"
    done = launch.python("-c", start, ranks=2)
    assert done.stdout.count("gloo sums to 2.0, loaded False") == 2, done.stdout
    assert done.stdout.count("This process was started by torchrun (TORCHELASTIC_RUN_ID=") == 2


@pytest.mark.long
def test_the_variables_of_torchrun_beside_mpis_leave_mpi_available():
    rank = "import os; os.environ['RANK'] = os.environ.get('PMI_RANK') or os.environ['PMIX_RANK']"
    output = launch.python("-c", rank + START, ranks=2, WORLD_SIZE="2", LOCAL_WORLD_SIZE="2").stdout
    assert (output.count("True"), output.count("size: 2")) == (2, 2), output


@pytest.mark.long
def test_a_launcher_whose_protocol_this_build_lacks_is_refused_once_that_shows():
    output = launch.python("-c", START, **SRUN, **OTHER_PROTOCOL).stdout
    assert "available: False" in output
    assert "size:" not in output


@pytest.mark.long
def test_ranks_of_different_mpi_jobs_are_refused_a_group(tmp_path):
    script = f"""
import sys, torch.distributed as dist
dist.init_process_group("gloo", "file://{tmp_path}/meeting", rank=int(sys.argv[1]), world_size=2)
dist.new_group(backend="mpi")
"""
    with ThreadPoolExecutor() as pool:
        for done in pool.map(lambda rank: launch.python("-c", script, rank), range(2)):
            assert "of this group are not in the same MPI job" in done.stdout
