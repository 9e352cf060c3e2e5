"""What needs the default group's store, with no variable set."""

import contextlib
import functools
import os
import socket
from datetime import timedelta
from unittest import mock

import calls
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from calls import Case
from support import raises, shared
from torch.distributed.distributed_c10d import _get_default_store

from torch_mpi import _sockets, _store


def check_keys_are_shared_and_end_with_their_default_group(rank, size):
    for __ in range(2):
        _get_default_store().add("arrived", 1)
        dist.barrier()
        assert int(_get_default_store().get("arrived")) == size
        dist.destroy_process_group()
        dist.init_process_group("mpi")


def check_gloo_subgroups(rank, size):
    everyone, pair = dist.new_group(backend="gloo"), dist.new_group([size - 2, size - 1], backend="gloo")
    dist.monitored_barrier(everyone)
    if rank >= size - 2:
        calls.verify([(calls.all_reduce, Case(group=pair))])


def check_async_save_during_training(rank, size):
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
    group = dist.new_group(backend="gloo")
    saving = dcp.async_save(model.state_dict(), checkpoint_id=shared("saved"), process_group=group)
    for __ in range(10):
        model(torch.randn(8, 64)).sum().backward()
    saving.result()
    loaded = {name: torch.zeros_like(value) for name, value in model.state_dict().items()}
    dcp.load(loaded, checkpoint_id=shared("saved"))
    assert calls.same(loaded.values(), model.state_dict().values())


def check_the_detailed_debug_level(rank, size):
    dist.destroy_process_group()
    dist.set_debug_level(dist.DebugLevel.DETAIL)
    try:
        dist.init_process_group("mpi")
        calls.verify((calls.all_reduce, Case(group=group)) for group in (None, dist.new_group(backend="gloo")))
        torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))(torch.ones(2)).sum().backward()
    finally:
        dist.set_debug_level(dist.DebugLevel.OFF)


@contextlib.contextmanager
def as_if_on_hosts_of_their_own(rank, addresses):
    """A stand-in for a network: all is on the loopback, where only 127.0.0.1 is listened on."""
    listen = _sockets.listen
    with (
        mock.patch.object(_store, "_connect", functools.cache(_store._connect.__wrapped__)),
        mock.patch.object(_sockets, "network_identity", lambda: str(rank)),
        mock.patch.object(_sockets, "own_addresses", lambda: addresses),
        mock.patch.object(_sockets, "listen", lambda local_only: listen(local_only=True)),
    ):
        dist.destroy_process_group()
        yield


def check_ranks_find_the_address_that_answers(rank, size):
    with as_if_on_hosts_of_their_own(rank, ["127.0.0.2", "127.0.0.1"]):
        dist.init_process_group("mpi")
    calls.verify([(calls.all_reduce, Case(group=dist.new_group(backend="gloo")))])


def check_mpi_works_where_none_does(rank, size):
    with as_if_on_hosts_of_their_own(rank, ["127.0.0.2"]), mock.patch("warnings.warn") as warn:
        dist.init_process_group("mpi", timeout=timedelta(seconds=60))
    calls.verify([(calls.all_reduce, Case(group=dist.new_group()))])
    assert ("rank 1 cannot reach rank 0" in str(warn.call_args_list)) == (rank == 0)


def check_it_listens_within_mpis_ports(rank, size):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with mock.patch.dict(os.environ, MPIEXEC_PORT_RANGE=f"{port}:{port}"), raises(OSError, f"no port from {port}"):
            _sockets.listen(local_only=True)
        with mock.patch.dict(os.environ, UCX_TCP_PORT_RANGE=f"{port}-{port + 20}"), _sockets.listen(True) as listener:
            assert port < listener.getsockname()[1] <= port + 20
