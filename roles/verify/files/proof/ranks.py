"""One rank of a proof in Python: `ranks.py mpi4py|horovod|ddp|nms`. Each imports only what a user's script would."""

from __future__ import annotations

import ctypes
import hashlib
import sys
from pathlib import Path
from typing import Any

STEPS = 5


def report(rank: int, size: int, **results: object) -> None:
    text = " ".join(f"{name}={value}" for name, value in results.items())
    ctypes.CDLL(str(Path(__file__).with_name("report.so"))).report(rank, size, text.encode())


def mpi4py() -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    report(world.rank, world.size, sum=world.allreduce(world.rank + 1))


def horovod() -> None:
    import horovod.torch as hvd
    import torch

    hvd.init()
    model = _model(hvd.rank())
    hvd.broadcast_parameters(model.state_dict(), root_rank=0)
    optimizer = hvd.DistributedOptimizer(_optimizer(model), named_parameters=model.named_parameters())
    total = hvd.allreduce(torch.tensor([hvd.rank() + 1]), op=hvd.Sum)
    report(hvd.rank(), hvd.size(), sum=total.item(), **_train_together(model, optimizer, hvd.rank(), hvd.size()))


def ddp() -> None:
    import torch
    import torch.distributed as dist

    dist.init_process_group("mpi")
    rank, size = dist.get_rank(), dist.get_world_size()
    model = torch.nn.parallel.DistributedDataParallel(_model(rank))
    total = torch.tensor([rank + 1])
    dist.all_reduce(total)
    report(rank, size, sum=total.item(), **_train_together(model, _optimizer(model), rank, size))
    dist.destroy_process_group()


def nms() -> None:
    import torch
    import torchvision
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 11, 11], [50, 50, 60, 60]])
    kept = torchvision.ops.nms(boxes, torch.tensor([0.8, 0.9, 0.7]), 0.5).tolist()
    report(world.rank, world.size, sum=world.allreduce(world.rank + 1), kept=",".join(map(str, kept)))


def _model(seed: int) -> Any:
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(seed)  # ranks start apart, so only a working broadcast makes them equal
    return torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))


def _optimizer(model: Any) -> Any:
    import torch

    return torch.optim.SGD(model.parameters(), lr=0.05)


def _train(model: Any, optimizer: Any, inputs: Any) -> Any:
    import torch

    for _ in range(STEPS):
        optimizer.zero_grad(set_to_none=True)
        torch.nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True)).backward()
        optimizer.step()
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach()


def _train_together(model: Any, optimizer: Any, rank: int, size: int) -> dict[str, object]:
    """Train on this rank's share, and compare with one process that trains on all of the data."""
    import torch

    data = torch.randn(size, 16, 8, generator=torch.Generator().manual_seed(0))
    alone = _model(0)
    weights = _train(model, optimizer, data[rank])
    expected = _train(alone, _optimizer(alone), data.flatten(0, 1))
    digest = hashlib.sha256(weights.numpy().tobytes()).hexdigest()[:12]
    return {"weights": digest, "error": (weights - expected).abs().max().item()}


if __name__ == "__main__":
    {"mpi4py": mpi4py, "horovod": horovod, "ddp": ddp, "nms": nms}[sys.argv[1]]()
