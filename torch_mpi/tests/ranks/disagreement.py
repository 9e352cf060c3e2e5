"""Rank 0 makes another call than the rest."""

from datetime import timedelta

import torch
import torch.distributed as dist
from support import raises
from torch.distributed import ReduceOp

SEGMENT = 1 << 18


def new_group():
    dist.barrier()
    return dist.new_group(timeout=timedelta(seconds=10))


def all_are_told(what, call):
    group = new_group()
    with raises(dist.DistBackendError, f"the ranks disagree on {what}"):
        call(group)


def check_on_the_operation(rank, size):
    def call(group):
        tensor = torch.ones(size)
        dist.all_reduce(tensor, group=group) if rank else dist.broadcast(tensor, 0, group=group)

    all_are_told(r"the operation: rank 0 called broadcast\(.*\), but rank \d called all_reduce\(", call)
    all_are_told("the operation", lambda g: dist.all_reduce(torch.ones(0), group=g) if rank else dist.barrier(g))


def check_on_the_reduction(rank, size):
    op = ReduceOp.SUM if rank else ReduceOp.MAX
    all_are_told("the reduction: .*MAX.*SUM", lambda g: dist.all_reduce(torch.ones(1), op, g))
    all_are_told("the reduction", lambda g: dist.reduce_scatter_tensor(torch.ones(1), torch.ones(size), op, g))


def check_on_a_dtype_of_the_same_width(rank, size):
    tensor = torch.ones(size, dtype=torch.float32 if rank else torch.int32)
    all_are_told("the dtype: .*Int.*Float", lambda g: dist.all_reduce(tensor, group=g))
    all_are_told("the dtype", lambda g: dist.all_to_all_single(tensor.clone(), tensor, group=g))
    all_are_told("the dtype", lambda g: dist.scatter(tensor, None if rank else [tensor] * size, group=g))


def check_on_the_size(rank, size):
    for mine, others in ((1, 2), (2 * SEGMENT, SEGMENT), (SEGMENT, 2 * SEGMENT), (0, 8 * SEGMENT)):
        tensor = torch.ones(others if rank else mine)
        told = rf"the size: rank 0 called \w+\({mine} elements.* called \w+\({others} elements"
        all_are_told(told, lambda g, tensor=tensor: dist.broadcast(tensor, 0, group=g))
        all_are_told(told, lambda g, tensor=tensor: dist.reduce(tensor, 0, group=g))
        all_are_told(told, lambda g, tensor=tensor: dist.all_reduce(tensor, group=g))


def check_on_sizes_with_the_same_sum(rank, size):
    tensors = [torch.ones(length) for length in ((1, 2) if rank else (2, 1))]
    all_are_told("the size or dtype of a tensor in the list", lambda g: dist.all_reduce_coalesced(tensors, group=g))


def check_on_the_shape_of_a_sparse_tensor(rank, size):
    all_are_told("the size", lambda g: dist.all_reduce(torch.ones(3 if rank else 2).to_sparse(), group=g))


def check_on_the_root(rank, size):
    root = min(rank, 1)
    all_are_told("the root: .*root 0.*root 1", lambda g: dist.broadcast(torch.ones(1), root, group=g))
    all_are_told("the root", lambda g: dist.reduce(torch.ones(1), 1 - root, group=g))
    all_are_told("the root", lambda g: dist.gather(torch.ones(1), [torch.ones(1)] * size * (rank == root), root, g))


def check_on_a_size_that_only_its_receiver_knows(rank, size):
    group = new_group()
    if rank == 0:
        with raises(dist.DistBackendError, r"the ranks disagree .* rank \d sent 4 bytes where 8 were expected"):
            dist.gather(torch.ones(2), [torch.ones(2) for __ in range(size)], group=group)
    else:
        dist.gather(torch.ones(1), group=group)


def check_a_message_that_is_too_long_is_not_written_anywhere(rank, size):
    backing = torch.zeros(SEGMENT)
    all_are_told("the size", lambda g: dist.broadcast(backing[:8] if rank else torch.ones(SEGMENT), 0, group=g))
    group = new_group()
    if rank == 0:
        dist.scatter(torch.ones(SEGMENT), [torch.ones(SEGMENT)] * size, group=group, async_op=True)
    else:
        with raises(dist.DistBackendError, f"rank 0 sent {4 * SEGMENT} bytes where 32 were expected"):
            dist.scatter(backing[:8], group=group)
    assert not backing.any()
