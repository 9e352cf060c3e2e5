"""A call reads its inputs as they were, from the memory that they had, whatever overlaps or is changed later."""

import torch
import torch.distributed as dist
from calls import Case, same
from support import eventually, shared

ROWS = 100_000  # more than one segment


def check_in_place_forms(rank, size):
    c = Case(rows=ROWS)
    whole = torch.cat([c.values(rank, part) for part in c.ranks])
    dist.all_to_all_single(whole, whole)
    assert torch.equal(whole, torch.cat([c.values(r, rank) for r in c.ranks]))
    whole = torch.cat([c.values(rank, part) for part in c.ranks])
    dist.reduce_scatter_tensor(whole.chunk(size)[rank], whole)
    dist.all_gather_into_tensor(whole, whole.chunk(size)[rank])
    assert torch.equal(whole, torch.cat([c.reduced(part) for part in c.ranks]))


def check_outputs_that_are_the_inputs_in_another_order(rank, size):
    c = Case(rows=ROWS)
    inputs = [c.mine(part) for part in c.ranks]
    outputs = inputs[1:] + inputs[:1]
    dist.all_to_all(outputs, inputs)
    assert same(outputs, [c.values(r, rank) for r in c.ranks])


def check_an_output_that_straddles_two_inputs(rank, size):
    c = Case(rows=3 * ROWS)
    whole = torch.cat([c.values(rank, part) for part in c.ranks])
    output = whole[ROWS : 4 * ROWS]
    dist.reduce_scatter_tensor(output, whole)
    assert torch.equal(output, c.reduced(rank))


def check_one_rank_may_gather_everything_into_one_tensor(rank, size):
    c = Case(rows=ROWS)
    outputs = [c.blank()] * size if rank == 0 else [c.blank() for __ in c.ranks]
    dist.all_gather(outputs, c.mine())
    assert rank == 0 or same(outputs, [c.values(r) for r in c.ranks])


def check_a_coalesced_call_whose_parts_overlap(rank, size):
    twice = torch.ones(ROWS)
    dist.all_reduce_coalesced([twice, twice])
    first, second = torch.full((size,), rank + 10.0), torch.empty(size)
    dist.group.WORLD.allgather_into_tensor_coalesced([first, second], [torch.zeros(1), first[:1]]).wait()
    assert (twice.unique().tolist(), second.tolist()) == ([size], [r + 10 for r in range(size)])


def check_tensors_that_get_other_memory_after_the_call(rank, size):
    calls = [
        lambda output, source: dist.all_reduce(output.copy_(source), async_op=True),
        lambda output, source: dist.all_gather_into_tensor(output, source[:1], async_op=True),
        lambda output, source: dist.reduce_scatter(output, [source] * size, async_op=True),
        lambda output, source: dist.all_to_all_single(output, source, async_op=True),
        lambda output, source: dist.broadcast(output.copy_(source * (rank == 0)), 0, async_op=True),
    ]
    # Rank 0's calls have to wait for their turn behind this one.
    if rank > 0:
        eventually(shared("rebound").exists)
    works, results = [dist.barrier(async_op=True)], []
    for call in calls:
        output, source = torch.zeros(size), torch.ones(size)
        results.append(output.data)
        works.append(call(output, source))
        output.data = torch.full((size,), 100.0)
        source.set_(torch.full((size,), 100.0))
    shared("rebound").touch()
    for work in works:
        work.wait()
    assert [result.unique().tolist() for result in results] == [[size], [1], [size], [1], [1]]
