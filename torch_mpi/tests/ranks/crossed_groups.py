"""Callbacks, where the ranks use two groups in opposite orders. Each check sits out one brief hold."""

import threading

import torch
import torch.distributed as dist
from support import raises


def check_callbacks_do_not_deadlock_them(rank, size):
    groups = [dist.new_group(), dist.new_group()]
    first, second = groups if rank else reversed(groups)
    for __ in range(3):
        future = dist.all_reduce(torch.ones(1), group=first, async_op=True).get_future()
        chained = future.then(lambda done: done.value()[0].item())
        dist.all_reduce(total := torch.ones(1), group=second)
        assert (chained.wait(), total.item()) == (size, size)


def check_a_callback_that_was_overtaken_raises(rank, size):
    other, overtaken = dist.new_group(), threading.Event()
    if rank == 0:
        future = dist.barrier(async_op=True).get_future().then(lambda __: (overtaken.wait(), dist.barrier(other)))
        dist.barrier(other)
        overtaken.set()
        with raises(RuntimeError, "after a later collective of this group had begun"):
            future.wait()
    else:
        dist.barrier(other)
        dist.barrier()
