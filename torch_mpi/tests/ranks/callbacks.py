"""Collectives that callbacks start run in the order of the program, whenever each rank's future completes."""

import threading
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from support import eventually, raises, shared
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook
from torch.nn.parallel import DistributedDataParallel


def race(rank, size, attach, group=None):
    """Rank 0's callback calls after the program's next collective, and the other ranks' before it."""
    in_callback, in_program = torch.ones(4), torch.full((4,), 100.0)
    program_has_called, callback_has_called = threading.Event(), threading.Event()

    def callback(__):
        if rank == 0:
            program_has_called.wait()
        work = dist.all_reduce(in_callback, group=group, async_op=True)
        callback_has_called.set()
        work.wait()

    # Rank 0's future must still be open when the callback is attached, or it would run there and then.
    if rank > 0:
        dist.recv(torch.ones(1), 0)
    attach(dist.all_reduce(torch.ones(1), async_op=True).get_future(), callback)
    if rank == 0:
        for peer in range(1, size):
            dist.send(torch.ones(1), peer)
    else:
        callback_has_called.wait()
    work = dist.all_reduce(in_program, group=group, async_op=True)
    program_has_called.set()
    work.wait()
    dist.barrier()
    assert (in_callback.tolist(), in_program.tolist()) == ([size] * 4, [100 * size] * 4)


def check_a_callback_goes_before_later_calls(rank, size):
    race(rank, size, lambda future, callback: future.then(callback))


def check_however_it_is_attached(rank, size):
    race(rank, size, lambda future, callback: future.add_done_callback(callback))
    race(rank, size, lambda future, callback: future.then(lambda __: None).then(callback))
    race(rank, size, lambda future, callback: torch.futures.collect_all([future]).then(callback))


def check_also_in_another_group(rank, size):
    race(rank, size, lambda future, callback: future.then(callback), dist.new_group())


def check_a_callback_goes_after_earlier_calls(rank, size):
    totals = [torch.full((4,), 10.0**index) for index in range(3)]
    futures = [dist.all_reduce(torch.ones(1), async_op=True).get_future() for __ in totals]

    def reduce_later(index):
        time.sleep(0.03 * (index if rank else 2 - index))
        dist.all_reduce(totals[index])

    torch.futures.wait_all([future.then(lambda __, i=i: reduce_later(i)) for i, future in enumerate(futures)])
    assert [total[0].item() for total in totals] == [size, 10 * size, 100 * size]


def check_branches_keep_the_order_in_which_they_grew(rank, size):
    totals = [torch.full((4,), 10.0**index) for index in range(3)]
    if rank == 0:
        threading.Timer(0.2, shared("branched").touch).start()
    else:
        eventually(shared("branched").exists)
    root = dist.all_reduce(torch.ones(1), async_op=True).get_future()
    if rank > 0:
        root.wait()
    first = root.then(lambda __: dist.all_reduce(totals[0]))
    second = root.then(lambda __: dist.all_reduce(totals[1]))
    torch.futures.wait_all([second, first.then(lambda __: dist.all_reduce(totals[2]))])
    assert [total[0].item() for total in totals] == [size, 10 * size, 100 * size]


def check_a_callback_that_raises_holds_nothing_up(rank, size):
    failed = dist.all_reduce(torch.ones(1), async_op=True).get_future().then(lambda __: 1 / 0)
    dist.barrier()
    with raises(RuntimeError, "ZeroDivisionError"):
        failed.wait()


def check_nor_does_one_on_an_open_receive(rank, size):
    received = dist.irecv(torch.ones(1), (rank - 1) % size).get_future().then(lambda __: "received")
    dist.barrier()
    dist.send(torch.ones(1), (rank + 1) % size)
    assert received.wait() == "received"


def check_a_callback_that_never_returns_is_named(rank, size):
    dist.barrier()
    group, release = dist.new_group([0, 1], timeout=timedelta(seconds=1)), threading.Event()
    if rank == 0:
        dist.barrier(group, async_op=True).get_future().then(lambda __: release.wait())
        shared("attached").touch()
        with raises(dist.DistBackendError, "waiting for the callback of an earlier future"):
            dist.barrier(group)
        release.set()
    elif rank == 1:
        eventually(shared("attached").exists)
        dist.barrier(group)


def check_power_sgd_gives_every_rank_the_same_gradients_and_overlaps(rank, size):
    torch.manual_seed(0)
    model = DistributedDataParallel(nn.Sequential(*[nn.Linear(64, 64) for __ in range(8)]), bucket_cap_mb=0.016)
    model.register_comm_hook(powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2), powerSGD_hook.powerSGD_hook)
    torch.manual_seed(rank)
    for step in range(6):
        rows = torch.randn(16, 64, requires_grad=True)
        model.zero_grad()
        loss = model(rows).square().mean()
        # Rank 0 gets to the last gradient, past the buckets of all later layers, before the others have begun.
        if step == 3 and rank == 0:
            rows.register_hook(lambda __: shared("computed").touch())
        elif step == 3:
            eventually(shared("computed").exists)
        loss.backward()
        mine = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
        everyones = [torch.empty_like(mine) for __ in range(size)]
        dist.all_gather(everyones, mine)
        assert all(torch.equal(mine, other) for other in everyones), f"step {step}"
