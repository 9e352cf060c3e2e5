"""Starts MPI on first use, and makes a backend for each process group."""

from __future__ import annotations

import functools
import math
import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch

from . import _exit, _library

# How CPU tensors reach MPI. Tests set "staged" or "direct" to send them down the paths of CUDA tensors.
cpu_route = "host"

# Variables in which a launcher gives the job's size.
_LAUNCHERS = {
    "PMI_SIZE": "MPICH's mpiexec",
    "OMPI_COMM_WORLD_SIZE": "Open MPI's mpiexec",
    "LOCAL_WORLD_SIZE": "torchrun",
}


@dataclass(frozen=True)
class _Job:
    size: int
    cuda_aware: bool


def create(ranks: list[int], timeout: timedelta) -> Any:
    """The backend for these ranks, or for all of them if there are none. Only members call this."""
    cuda_route = _chosen_cuda_route()
    job = _start()
    _require_own_launcher(job)
    carrier = torch.distributed.ProcessGroup(0, 1)
    torch.ops.torch_mpi.attach_backend(
        carrier.boxed(),
        list(ranks or range(job.size)),
        math.ceil(timeout / timedelta(milliseconds=1)),
        cpu_route,
        cuda_route or ("direct" if job.cuda_aware else "staged"),
    )
    return carrier._get_backend(torch.device("cpu"))


@functools.cache
def _start() -> _Job:
    _library.load()
    size, started_mpi, cuda_aware = torch.ops.torch_mpi.start()
    _exit.install(started_mpi)
    return _Job(size, cuda_aware)


def _chosen_cuda_route() -> str | None:
    route = os.environ.get("TORCH_MPI_CUDA", "").strip().lower() or "auto"
    if route not in ("auto", "direct", "staged"):
        raise ValueError(f"TORCH_MPI_CUDA is {route!r}. Set it to auto, direct or staged.")
    return None if route == "auto" else route


def _require_own_launcher(job: _Job) -> None:
    """Under a foreign launcher every process is rank 0 of 1, and would train alone without a word."""
    for variable, launcher in _LAUNCHERS.items():
        if job.size == 1 and (size := os.environ.get(variable, "1")) != "1":
            raise RuntimeError(
                f"{launcher} started {size} processes ({variable}), but MPI sees only this one. "
                f"Start the job with the mpiexec that belongs to {_library.record().mpicc}."
            )
