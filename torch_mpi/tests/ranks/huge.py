"""More elements than an int counts. Two ranks; each needs 7 GB."""

import torch
import torch.distributed as dist

COUNT = 2**31 + 4099
PATTERN = torch.arange(251, dtype=torch.uint8).repeat(2**14)  # a prime period shows misplaced pieces


def patterned(offset):
    tensor = torch.empty(COUNT, dtype=torch.uint8)
    for piece in tensor.split(len(PATTERN)):
        torch.add(PATTERN[: len(piece)], offset, out=piece)
    return tensor


def assert_pattern(tensor, pattern):
    assert tensor.numel() == COUNT
    assert all(torch.equal(piece, pattern[: len(piece)]) for piece in tensor.split(len(pattern)))


def check_all_reduce_and_broadcast(rank, size):
    tensor = patterned(rank)
    dist.all_reduce(tensor)
    assert_pattern(tensor, PATTERN * 2 + 1)
    dist.broadcast(tensor.add_(rank), 1)
    assert_pattern(tensor, PATTERN * 2 + 2)


def check_send_and_receive(rank, size):
    tensor = patterned(rank)
    dist.send(tensor, 1) if rank == 0 else dist.recv(tensor)
    assert_pattern(tensor, PATTERN)


def check_all_gather_and_reduce_scatter(rank, size):
    mine, both = patterned(rank), torch.empty(2 * COUNT, dtype=torch.uint8)
    dist.all_gather_into_tensor(both, mine)
    assert_pattern(both[:COUNT], PATTERN)
    assert_pattern(both[COUNT:], PATTERN + 1)
    dist.reduce_scatter_tensor(mine, both)
    assert_pattern(mine, (PATTERN + rank) * 2)
