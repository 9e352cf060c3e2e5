"""The job's key-value store: PyTorch's TCPStore on rank 0, whose address travels over MPI."""

from __future__ import annotations

import ctypes
import functools
import itertools
import json
import warnings
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from . import _groups, _job, _sockets

_SETUP_TIMEOUT = timedelta(minutes=5)
_generations = itertools.count()


def fresh(timeout: timedelta) -> Any:
    """A store without the keys of earlier default groups, or None on every rank. All ranks call this together."""
    store = _connect()
    if store is None:
        return None
    store.set_timeout(timeout)
    return dist.PrefixStore(f"torch_mpi/{next(_generations)}", store)


@functools.cache
def _connect() -> Any:
    job = _job.join()
    everyone = _groups.create(list(range(job.size)), _SETUP_TIMEOUT)
    networks = _share(everyone, _sockets.network_identity())
    store, offer, problem = None, None, None
    if job.rank == 0:
        try:
            store = _serve(local_only=len(set(networks)) == 1)
            offer = {"port": store.port, "addresses": _sockets.own_addresses() if len(set(networks)) > 1 else []}
        except (OSError, RuntimeError) as error:
            problem = f"rank 0 cannot listen: {error}"
    offer = _share(everyone, offer)[0]
    if offer and job.rank > 0:
        addresses = [_sockets.LOOPBACK] if networks[job.rank] == networks[0] else offer["addresses"]
        try:
            store = _client(_sockets.first_to_answer(addresses, offer["port"]), offer["port"])
        except (OSError, RuntimeError) as error:
            problem = f"rank {job.rank} cannot reach rank 0: {error}"
    problem = next(filter(None, _share(everyone, problem)), None)

    # Never freed: rank 0 has to serve until MPI's end, and a forked child must not stop its parent's server.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(store))
    # MPI's own groups need no store, so a firewall must not stop a job that uses nothing else.
    if problem and job.rank == 0:
        message = f"torch_mpi has no store, so Gloo and NCCL groups will fail: {problem}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return None if problem else store


def _serve(local_only: bool) -> Any:
    def serve(use_libuv: bool) -> Any:
        listener = _sockets.listen(local_only)
        options = {"is_master": True, "wait_for_workers": False, "timeout": _SETUP_TIMEOUT, "use_libuv": use_libuv}
        port = listener.getsockname()[1]
        store = dist.TCPStore(_sockets.LOOPBACK, port, master_listen_fd=listener.fileno(), **options)
        listener.detach()  # the store owns it now
        return store

    try:
        return serve(use_libuv=True)
    except RuntimeError:  # some builds lack libuv, and in older releases it takes no open socket
        return serve(use_libuv=False)


def _client(address: str, port: int) -> Any:
    # A client does not use libuv, but a build without it refuses the default.
    return dist.TCPStore(address, port, timeout=timedelta(seconds=30), use_libuv=False)


def _share(backend: Any, value: Any) -> list[Any]:
    """Every rank's value. PyTorch's all_gather_object needs a default group, which is what is being made."""

    def gather(mine: Any, lengths: list[int]) -> list[Any]:
        parts = [mine.new_empty(length) for length in lengths]
        backend.allgather([parts], [mine]).wait()
        return [part.tolist() for part in parts]

    text = json.dumps(value).encode()
    lengths = [length for (length,) in gather(torch.tensor([len(text)], device="cpu"), [1] * backend.size())]
    texts = gather(torch.tensor(list(text), dtype=torch.uint8, device="cpu"), lengths)
    return [json.loads(bytes(text)) for text in texts]
