"""Rank 0 is left waiting."""

import time
from datetime import timedelta

import torch
import torch.distributed as dist
from support import eventually, raises, shared

SHORT = timedelta(seconds=1)


def impatient_group():
    dist.barrier()
    return dist.new_group(timeout=SHORT)


def check_the_timeout_of_init_process_group(rank, size):
    dist.barrier()
    dist.destroy_process_group()
    dist.init_process_group("mpi", timeout=SHORT)
    if rank == 0:
        with raises(dist.DistBackendError, r"all_reduce on rank 0 of \d: timed out after 1000 ms waiting for rank \d"):
            dist.all_reduce(torch.ones(1_000_000))
        with raises(dist.DistBackendError, "out of step since an earlier failure .*timed out"):
            dist.barrier()


def check_a_future_fails_and_other_groups_go_on(rank, size):
    group = impatient_group()
    if rank == 0:
        with raises(RuntimeError, "timed out after 1000 ms"):
            dist.broadcast(torch.ones(1), 1, group=group, async_op=True).get_future().wait()
    tensor = torch.ones(1)
    dist.all_reduce(tensor)
    assert tensor.item() == size


def check_a_receive_times_out_only_once_waited_for_and_is_withdrawn(rank, size):
    group, withdrawn, tensor = impatient_group(), torch.zeros(1), torch.zeros(1)
    if rank == 0:
        work = dist.irecv(withdrawn, 1, group=group)
        time.sleep(1.2)
        assert not work.is_completed()
        with raises(dist.DistBackendError, "recv .* timed out"):
            work.wait()
    dist.barrier()
    if rank == 1:
        dist.send(torch.ones(1), 0, group=group)
    dist.barrier()
    if rank == 0:
        dist.recv(tensor, 1, group=group)
        assert (withdrawn.item(), tensor.item()) == (0, 1)


def check_a_limited_wait_can_be_repeated(rank, size):
    tensor = torch.ones(1)
    if rank > 0:
        eventually(shared("waited").exists)
    work = dist.all_reduce(tensor, async_op=True)
    if rank == 0:
        with raises(dist.DistBackendError, "timed out after 50 ms in wait"):
            work.wait(timedelta(milliseconds=50))
        shared("waited").touch()
    work.wait()
    assert tensor.item() == size


def check_abort_ends_an_idle_group_and_a_busy_one(rank, size):
    idle, busy = dist.new_group(), dist.new_group()
    if rank == 0:
        work = dist.all_reduce(torch.ones(1), group=busy, async_op=True)
        busy.abort()
        with raises(dist.DistBackendError, "the group was aborted"):
            work.wait()
    idle.abort()
    with raises(dist.DistBackendError, "the group was aborted"):
        dist.all_reduce(torch.ones(1), group=idle)
    with raises(dist.DistBackendError, "the group was aborted"):
        dist.send(torch.ones(1), (rank + 1) % size, group=idle)
    dist.barrier()
