"""The places where torch.distributed asks for an MPI backend. No release has a public way into them."""

from __future__ import annotations

import contextvars
import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlparse

import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from . import _groups, _job, _launcher, _store

# Makes the backend of the group that PyTorch is putting together on this thread.
_make_backend: contextvars.ContextVar[Callable[[], Any]] = contextvars.ContextVar("make_backend")


class ProcessGroupMPI:
    """Takes the place of the class that a PyTorch built with MPI has."""

    @staticmethod
    def create(ranks: list[int]) -> Any:
        if make := _make_backend.get(None):
            return make()
        return _groups.create(list(ranks or range(_job.join().size)), c10d.default_pg_timeout)


def install() -> None:
    if getattr(c10d, "ProcessGroupMPI", None) is ProcessGroupMPI:
        return
    handlers = sys.modules["torch.distributed.rendezvous"]._rendezvous_handlers
    handlers["env"] = _with_mpi_as_fallback(handlers["env"])
    c10d._new_process_group_helper = _with_mpi_groups(c10d._new_process_group_helper)
    c10d.ProcessGroupMPI = ProcessGroupMPI
    c10d.is_mpi_available = dist.is_mpi_available = _or_ours(c10d.is_mpi_available)


def _or_ours(built_in: Callable[[], bool]) -> Callable[[], bool]:
    # Asked anew each time: a forked worker gets its launcher's variables long after `import torch`.
    @functools.wraps(built_in)
    def is_mpi_available() -> bool:
        return built_in() or _job.is_available()

    return is_mpi_available


def _with_mpi_groups(new_group: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch gives an MPI backend neither a store nor a timeout, and takes its own ranks for MPI's."""
    signature = inspect.signature(new_group)

    @functools.wraps(new_group)
    def helper(*arguments: Any, **options: Any) -> Any:
        given = signature.bind(*arguments, **options).arguments
        backends = {pair.rpartition(":")[2] for pair in str(given.get("backend")).lower().split(",")}
        if "mpi" not in backends:
            return new_group(*arguments, **options)

        job = _job.join()  # also where this rank is no member, since MPI's start needs all
        timeout = given.get("timeout")
        timeout = c10d.default_pg_timeout if timeout is None else timeout
        ranks_are_mpis = given["group_size"] == -1 or (dist.is_initialized() and dist.get_backend() == "mpi")
        if given["group_size"] == -1:
            given.update(group_rank=job.rank, group_size=job.size, store=_store.fresh(timeout) or given["store"])

        def make_backend() -> Any:
            if ranks_are_mpis:
                return _groups.create(list(given["global_ranks_in_group"] or range(job.size)), timeout)
            store = dist.PrefixStore(f"{given['group_name']}/mpi_ranks", given["store"])
            return _groups.create(_groups.ask_for_mpi_ranks(store, given["group_rank"], given["group_size"]), timeout)

        token = _make_backend.set(make_backend)
        try:
            group, store = new_group(**given)
        finally:
            _make_backend.reset(token)
        # For "cpu:mpi", some releases name Gloo as the group's main backend, though it has none.
        if backends == {"mpi"} and hasattr(group, "_set_default_backend"):
            group._set_default_backend(dist.ProcessGroup.BackendType.MPI)
        return group, store

    return helper


def _with_mpi_as_fallback(from_variables: Callable[..., Iterator[Any]]) -> Callable[..., Iterator[Any]]:
    """Under our mpiexec, ranks of any backend meet over MPI where env:// would fail for want of a variable."""

    def rendezvous(url: str, timeout: timedelta = c10d.default_pg_timeout, **options: Any) -> Iterator[Any]:
        given = dict(parse_qsl(urlparse(url).query))
        rank, size = (given.get(name) or os.environ.get(name.upper()) for name in ("rank", "world_size"))
        complete = rank and size and os.environ.get("MASTER_ADDR") and os.environ.get("MASTER_PORT")
        # A world of another size is not the whole job, without which MPI cannot start.
        whole_job = not size or size == str(_launcher.size())
        if not complete and whole_job and _launcher.is_ours() and (store := _store.fresh(timeout)):
            job = _job.join()
            return iter([(store, int(rank or job.rank), job.size)])
        return from_variables(url, timeout=timeout, **options)

    return rendezvous
