import ctypes
import os
import select
import threading

import torch
import torch.distributed as dist
from support import eventually, shared


def check_a_call_returns_before_the_other_ranks_have_made_it(rank, size):
    tensor = torch.ones(1000)
    if rank > 0:
        eventually(shared("returned").exists)
    work = dist.all_reduce(tensor, async_op=True)
    if rank == 0:
        completed = work.is_completed() or work.get_future().done()
        shared("returned").touch()
        assert not completed
    work.wait()
    assert work.is_completed()
    assert (work.result()[0] == size).all()


def check_work_goes_on_while_nobody_calls_the_backend(rank, size):
    tensor, received = torch.ones(2_000_000), torch.zeros(2_000_000)
    works = [dist.all_reduce(tensor, async_op=True)]
    eventually(lambda: bool((tensor == size).all()))
    works += [dist.irecv(received, (rank - 1) % size), dist.isend(tensor, (rank + 1) % size)]
    eventually(lambda: bool((received == size).all()))
    for work in works:
        work.wait()


def check_collectives_take_effect_in_the_order_of_the_calls(rank, size):
    tensor = torch.ones(4, 50_000, dtype=torch.float64).t()
    works = [dist.all_reduce(tensor, async_op=True) for __ in range(10)]
    works[-1].wait()
    assert (tensor == size**10).all()


def check_dropped_work_and_tensors_are_kept_alive(rank, size):
    output = torch.zeros(size * 100_000)
    dist.all_gather_into_tensor(output, torch.full((100_000,), rank + 1.0), async_op=True)
    litter = [torch.zeros(100_000) for __ in range(4)]
    dist.barrier()
    assert torch.equal(output, torch.arange(1.0, size + 1).repeat_interleave(len(litter[0])))


def check_a_callback_may_wait_for_another_collective(rank, size):
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()

    if rank > 0:
        eventually(shared("chained").exists)
    chained = dist.all_reduce(torch.ones(1), async_op=True).get_future().then(again).then(again)
    if rank == 0:
        shared("chained").touch()
    assert chained.wait()[0].item() == size**3


def check_threads_use_their_groups_at_once(rank, size):
    totals = [torch.ones(20_000, dtype=torch.int64) * index for index in range(3)]

    def repeat(total, group):
        for __ in range(20):
            dist.all_reduce(total, group=group)

    threads = [threading.Thread(target=repeat, args=(total, dist.new_group())) for total in totals]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [total.unique().tolist() for total in totals] == [[index * size**20] for index in range(3)]


def check_work_goes_on_while_python_is_locked(rank, size):
    """Rank 0 holds the GIL, waiting on a pipe, until rank 1 has the result of the last collective."""
    if rank == 0:
        os.mkfifo(shared("pipe"))
    dist.barrier()
    pipe, locking_libc = os.open(shared("pipe"), os.O_RDWR), ctypes.PyDLL(None)
    if rank > 0:
        eventually(shared("locking").exists)
    # Each of these is the last holder of something that Python knows: a tensor, a storage, a work.
    gathered, source, last = torch.empty(4 * size), torch.ones(4), torch.ones(1 << 19)
    source.untyped_storage()
    kept = dist.all_gather_into_tensor(gathered, source, async_op=True)
    del source
    dist.all_reduce(torch.ones(4), async_op=True)
    work = dist.all_reduce(last, async_op=True)
    if rank == 0:
        awaited = (ctypes.c_int * 2)(pipe, select.POLLIN)  # a struct pollfd
        locking_libc.creat(bytes(shared("locking")), 0o600)
        assert locking_libc.poll(awaited, 1, 30_000) == 1, "nothing moved while the GIL was held"
    work.wait()
    kept.wait()
    if rank == 1:
        os.write(pipe, b"!")
    dist.barrier()
    os.close(pipe)
