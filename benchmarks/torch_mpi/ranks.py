"""ranks.py BACKEND BYTES:CALLS...  Prints, as JSON, the seconds of one all_reduce at each size, and of a DDP step."""

from __future__ import annotations

import functools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.distributed as dist

BATCHES = 7


def seconds_per_call(call: Callable[[], object], calls: int) -> float:
    """The median of several batches, after one to warm up."""

    def batch() -> float:
        dist.barrier()
        start = time.perf_counter()
        for __ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    batch()
    return statistics.median(batch() for __ in range(BATCHES))


def all_reduce(size: int, calls: int) -> float:
    tensor = torch.ones(size // 4)
    dist.all_reduce(tensor)
    if not (tensor == dist.get_world_size()).all():
        raise SystemExit(f"wrong sum at {size} bytes")
    return seconds_per_call(functools.partial(dist.all_reduce, tensor.zero_()), calls)


def ddp_step() -> float:
    """Eight layers of 1024 by 1024: 32 MiB of gradients in DDP's default buckets, and 16 rows a rank."""
    layers = [module for __ in range(8) for module in (torch.nn.Linear(1024, 1024), torch.nn.Tanh())]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer, rows = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(16, 1024)

    def step() -> None:
        optimizer.zero_grad(set_to_none=False)
        model(rows).square().mean().backward()
        optimizer.step()

    return seconds_per_call(step, 3)


def main(backend: str, *sizes: str) -> None:
    if backend == "gloo":
        rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
        os.environ["USE_LIBUV"] = "0"  # Debian builds without it; it serves only the rendezvous
        dist.init_process_group("gloo", init_method="tcp://127.0.0.1:29500", rank=rank, world_size=size)
    else:
        dist.init_process_group("mpi")
    seconds = {size.partition(":")[0]: all_reduce(*map(int, size.split(":"))) for size in sizes}
    seconds["ddp"] = ddp_step()
    if dist.get_rank() == 0:
        print(json.dumps(seconds))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
