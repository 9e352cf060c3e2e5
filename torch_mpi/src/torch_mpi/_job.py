"""Starts MPI on first use."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import torch

from . import _callbacks, _exit, _launcher, _library


@dataclass(frozen=True)
class Job:
    rank: int
    size: int
    # A random number that the ranks of one job share.
    identity: int
    cuda_aware: bool


_joined: Job | None = None


def is_available() -> bool:
    return _joined is not None or _launcher.foreign() is None


def join() -> Job:
    """The first call needs every rank of the job. Refuses where this process would train alone without a word."""
    global _joined
    if _joined is None:
        foreign = _launcher.foreign()
        if foreign and not foreign.may_work:
            raise foreign.refusal()
        job = _start()
        if foreign and job.size == 1:
            raise foreign.refusal()
        if job.size == 1 and (launched := _launcher.size() or 1) > 1:
            raise RuntimeError(
                f"The launcher started {launched} processes, but MPI sees only this one. "
                f"Start the job with the mpiexec that belongs to {_library.record().mpicc}."
            )
        _joined = job
    return _joined


@functools.cache
def _start() -> Job:
    _library.load()
    rank, size, identity, started_mpi, cuda_aware = torch.ops.torch_mpi.start()
    _exit.install(started_mpi)
    _callbacks.install()
    # Runs now or when the script starts CUDA. To ask CUDA itself would start it, and spoil a later fork.
    torch.cuda._lazy_call(torch.ops.torch_mpi.note_cuda_started)
    return Job(rank, size, identity, cuda_aware)
