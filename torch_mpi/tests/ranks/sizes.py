"""Sizes on either side of every change of algorithm, and every root."""

import calls
import torch
import torch.distributed as dist
from calls import Case

# A row is 12 bytes. Algorithms change at 16 KiB, at about 100 KiB, at one segment (256 KiB) and at one for each rank.
ROWS = (0, 1, 1365, 1366, 10_001, 21_846)


def check_every_operation_at_every_size(rank, size):
    for rows in (*ROWS, 21_846 * (2 * size + 1)):
        calls.verify(
            (call, Case(rows=rows))
            for call in calls.REDUCING + calls.MOVING
            if size > 1 or call is not calls.send_and_receive
        )


def check_segments_end_between_elements(rank, size):
    for dtype in (torch.int8, torch.float16, torch.complex128):
        rows = 100_003 * size // dtype.itemsize
        calls.verify(
            (call, Case(dtype, rows, "AVG")) for call in (calls.all_reduce, calls.reduce, calls.reduce_scatter)
        )


def check_every_root(rank, size):
    for root in range(size):
        for rows in (2, 21_846 * (size + 1)):
            case = Case(rows=rows)
            case.root = root
            calls.verify((call, case) for call in (calls.broadcast, calls.reduce, calls.gather, calls.scatter))
    dist.barrier()
