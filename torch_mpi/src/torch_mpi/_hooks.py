"""The places where torch.distributed asks for an MPI backend."""

from __future__ import annotations

import sys
from datetime import timedelta
from typing import Any

import torch
from torch.distributed import distributed_c10d as c10d

from . import _groups


class ProcessGroupMPI:
    """Takes the place of the class that a PyTorch built with MPI has."""

    @staticmethod
    def create(ranks: list[int]) -> Any:
        # Up to 2.13, PyTorch does not pass the timeout on, since its own MPI backend has none.
        timeout = sys._getframe(1).f_locals.get("timeout")
        return _groups.create(ranks, timeout if isinstance(timeout, timedelta) else c10d.default_pg_timeout)


def _create(options: Any, _backend_options: object) -> Any:
    return _groups.create(options.global_ranks_in_group, options.timeout)


def install() -> None:
    if tuple(int(part) for part in torch.__version__.split(".")[:2]) >= (2, 14):
        kind = c10d.ProcessGroup.BackendType.MPI
        c10d.Backend.register_backend("mpi", _create, extended_api=True, devices=["cpu", "cuda"], _backend_type=kind)
    # No release has a public way to make is_mpi_available() true, and before 2.14 none to take over the name "mpi".
    c10d.ProcessGroupMPI = ProcessGroupMPI
    c10d._MPI_AVAILABLE = True
