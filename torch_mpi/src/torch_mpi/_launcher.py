"""Tells from the environment, without starting MPI, whether this process belongs to a job of our MPI.

Libraries choose "mpi" wherever it is available. Under any other launcher each process would then be rank 0 of 1.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import _library

# The variables through which a launcher gives each family of MPI a rank, and the job's size.
_RANKS = {"mpich": ("PMI_RANK", "PMI_ID"), "openmpi": ("OMPI_COMM_WORLD_RANK", "PMIX_RANK")}
_SIZES = {"mpich": ("PMI_SIZE",), "openmpi": ("OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")}

# Launchers that leave a variable of their own.
_SIGNS = {
    "TORCHELASTIC_RUN_ID": "torchrun",
    "CROSS_SIZE": "DeepSpeed's launcher",
    "HOROVOD_GLOO_RENDEZVOUS_ADDR": "horovodrun with Gloo",
}
_OTHER_MPIEXEC = {
    "mpich": {"OMPI_COMM_WORLD_SIZE": "Open MPI's mpiexec"},
    "openmpi": {"MPI_LOCALNRANKS": "MPICH's mpiexec"},
}


@dataclass(frozen=True)
class Foreign:
    name: str
    variable: str
    # Whether it speaks a protocol that some builds of our MPI know. Only starting MPI shows whether this one does.
    may_work: bool = False

    def refusal(self) -> RuntimeError:
        return RuntimeError(
            f"This process was started by {self.name} ({self.variable}={os.environ.get(self.variable)}), so MPI "
            f"cannot reach the others. Start the job with the mpiexec that belongs to {_library.record().mpicc}, "
            'or use the backend "gloo" or "nccl".'
        )


def is_ours() -> bool:
    """Whether the innermost launcher is our MPI's."""
    return bool(_our_rank()) and foreign() is None


def size() -> int | None:
    """The size of the job according to our MPI's launcher, if there is one and it says so."""
    sizes = (os.environ.get(name, "") for name in _SIZES[_library.record().family])
    return next((int(size) for size in sizes if size.isdecimal()), None) if _our_rank() else None


def foreign() -> Foreign | None:
    """The innermost launcher, unless it is our MPI's or there is none."""
    suspects = list(_suspects())
    if suspects and (rank := _our_rank()):
        # What the process that mpiexec started already had comes from further out, and says nothing about us.
        inherited = _environment_at_launch(rank)
        suspects = [one for one in suspects if inherited.get(one.variable) != os.environ[one.variable]]
    return next(iter(suspects), None)


def _our_rank() -> dict[str, str]:
    return {name: os.environ[name] for name in _RANKS[_library.record().family] if name in os.environ}


def _suspects() -> Iterator[Foreign]:
    family, ours = _library.record().family, bool(_our_rank())
    for variable, name in {**_SIGNS, **_OTHER_MPIEXEC[family]}.items():
        # A wrapper around mpiexec may stand in for torchrun, and then says so.
        if variable in os.environ and not (ours and os.environ[variable].startswith("mpiexec-")):
            yield Foreign(name, variable)

    expected = size() if ours else 1
    if expected is None:
        return
    other_protocol = any(name in os.environ for other in _RANKS if other != family for name in _RANKS[other])
    # A launcher of our MPI may set these too, but then to MPI's size.
    counts = {
        "SLURM_STEP_NUM_TASKS": "srun without the --mpi option for this MPI",
        "PMI_SIZE": "another MPI's launcher",
        "WORLD_SIZE": "a launcher other than mpiexec",
        **({} if ours else {"LOCAL_WORLD_SIZE": "a launcher other than mpiexec"}),
    }
    for variable, name in counts.items():
        if os.environ.get(variable, "") not in ("", str(expected)):
            yield Foreign(name, variable, may_work=other_protocol and not ours)


def _environment_at_launch(rank: Mapping[str, str]) -> Mapping[str, str]:
    """The first environment of our oldest ancestor that has this rank, which may be this process."""
    found: Mapping[str, str] = os.environ
    process = str(os.getpid())
    try:
        while True:
            entries = os.fsdecode(Path("/proc", process, "environ").read_bytes()).split("\0")
            environment = dict(entry.partition("=")[::2] for entry in entries)
            if not rank.items() <= environment.items():
                return found
            found = environment
            # The parent is the second field after the name, which may hold anything.
            process = Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()[1].decode()
    except OSError:  # another user's process, or the top of the tree
        return found
