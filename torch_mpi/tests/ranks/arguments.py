"""Mistakes get a message that names them."""

import torch
import torch.distributed as dist
from support import raises
from torch.distributed import ReduceOp


def check_mistakes_raise_at_once_and_leave_the_group_usable(rank, size):
    one = torch.ones(1)
    with raises(TypeError, "BAND is not defined .* Float"):
        dist.all_reduce(one, ReduceOp.BAND)
    with raises(TypeError, "AVG is not defined .* Bool"):
        dist.all_reduce(one.bool(), ReduceOp.AVG)
    with raises(ValueError, f"Rank {size} is not in this group"):
        dist.broadcast(one, size)
    with raises((ValueError, RuntimeError), "list"):
        dist.all_gather([torch.ones(1) for __ in range(size + 1)], one)
    with raises(ValueError, f"Expected a tensor of {size} elements, got one of {size + 1}"):
        dist.all_gather_into_tensor(torch.ones(size + 1), one)
    with raises(TypeError, "one dtype"):
        dist.reduce_scatter_tensor(one, torch.ones(size, dtype=torch.int32))
    with raises(ValueError, "7 rows does not split"):
        dist.all_to_all_single(torch.ones(7), torch.ones(7))
    with raises(ValueError, "a tag must lie between 0 and"):
        dist.isend(one, (rank + 1) % size, tag=-1)
    with raises(RuntimeError, "single memory location"):
        dist.all_reduce(one.expand(3))
    dist.all_reduce(one)
    assert one.item() == size
