"""One rank of a proof in Python: `ranks.py PROOF [cpu|cuda]`. Each imports only what a user's script would."""

from __future__ import annotations

import ctypes
import hashlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

STEPS = 5
RATE = 0.05
ROUNDS = 2
BYTES = {"cpu": 8 << 20, "cuda": 256 << 20}
LOCAL_RANKS = ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")
REPORTER = ctypes.CDLL(str(Path(__file__).with_name("report.so")))


def report(rank: int, size: int, **results: object) -> None:
    text = " ".join(f"{name}={value}" for name, value in results.items())
    REPORTER.report(rank, size, text.encode())


def mpi4py(kind: str) -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    report(world.rank, world.size, device=kind, **_sum_with_mpi4py(world))


def horovod(kind: str) -> None:
    import horovod.torch as hvd

    device = _device(kind)
    hvd.init()
    model = _model(hvd.rank(), device)
    hvd.broadcast_parameters(model.state_dict(), root_rank=0)
    optimizer = hvd.DistributedOptimizer(_optimizer(model), named_parameters=model.named_parameters())
    summed = _sum_tensors(lambda tensor: hvd.allreduce_(tensor, op=hvd.Sum), hvd.rank(), device)
    report(hvd.rank(), hvd.size(), **summed, **_train_together(model, optimizer, hvd.rank(), hvd.size(), device))


def horovod_tensorflow(kind: str) -> None:
    import horovod.tensorflow as hvd
    import numpy
    import tensorflow as tf

    def train(seed: int, inputs: Any, together: bool) -> Any:
        model = tf.keras.Sequential([tf.keras.Input((8,)), tf.keras.layers.Dense(1, use_bias=False)])
        model.set_weights([_first_weights(seed)])
        optimizer = tf.keras.optimizers.SGD(RATE)
        if together:
            hvd.broadcast_variables(model.variables, root_rank=0)
        for __ in range(STEPS):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(model(inputs) - inputs.sum(axis=1, keepdims=True)))
            tape = hvd.DistributedGradientTape(tape) if together else tape
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
        return model.get_weights()[0]

    hvd.init()
    summed = _sum_arrays(lambda array: numpy.copyto(array, hvd.allreduce(tf.constant(array), op=hvd.Sum)), hvd.rank())
    report(hvd.rank(), hvd.size(), device=kind, **summed, **_train_on_arrays(train, hvd.rank(), hvd.size()))


def horovod_mxnet(kind: str) -> None:
    import horovod.mxnet as hvd
    import mxnet as mx
    import numpy

    def train(seed: int, inputs: Any, together: bool) -> Any:
        model = mx.gluon.nn.Dense(1, in_units=8, use_bias=False)
        model.initialize(mx.init.Constant(mx.nd.array(_first_weights(seed).T)))
        parameters, data = model.collect_params(), mx.nd.array(inputs)
        if together:
            hvd.broadcast_parameters(parameters, root_rank=0)
        trainer = (hvd.DistributedTrainer if together else mx.gluon.Trainer)(parameters, "sgd", {"learning_rate": RATE})
        for __ in range(STEPS):
            with mx.autograd.record():
                loss = (model(data) - data.sum(axis=1, keepdims=True)).square().mean()
            loss.backward()
            trainer.step(1)
        return model.weight.data().asnumpy()

    def allreduce(array: Any) -> None:
        numpy.copyto(array, hvd.allreduce(mx.nd.array(array), op=hvd.Sum).asnumpy())

    hvd.init()
    summed = _sum_arrays(allreduce, hvd.rank())
    report(hvd.rank(), hvd.size(), device=kind, **summed, **_train_on_arrays(train, hvd.rank(), hvd.size()))


def ddp(kind: str, backend: str = "mpi") -> None:
    import torch
    import torch.distributed as dist

    device = _device(kind)
    dist.init_process_group(backend)
    rank, size = dist.get_rank(), dist.get_world_size()
    model = torch.nn.parallel.DistributedDataParallel(_model(rank, device))
    summed = _sum_tensors(dist.all_reduce, rank, device)
    report(rank, size, **summed, **_train_together(model, _optimizer(model), rank, size, device))
    dist.destroy_process_group()


def torchrun(kind: str) -> None:
    ddp(kind, "nccl" if kind == "cuda" else "gloo")


def as_for_torchrun(kind: str) -> None:
    """Started by the stack's launcher. torch_mpi, which could stand in for missing variables, is kept out of it."""
    os.environ["TORCH_MPI_DISABLE"] = "1"
    if missing := [name for name in ("LOCAL_RANK", "LOCAL_WORLD_SIZE", "OMP_NUM_THREADS") if name not in os.environ]:
        sys.exit(f"The launcher has not set {', '.join(missing)}.")
    torchrun(kind)


def nms(kind: str) -> None:
    import torch
    import torchvision
    from mpi4py import MPI

    device, world = _device(kind), MPI.COMM_WORLD
    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 11, 11], [50, 50, 60, 60]], device=device)
    kept = torchvision.ops.nms(boxes, torch.tensor([0.8, 0.9, 0.7], device=device), 0.5)
    results = {"device": kept.device, "kept": ",".join(map(str, kept.tolist()))}
    report(world.rank, world.size, **results, **_sum_with_mpi4py(world))


def _device(kind: str) -> Any:
    import torch

    if kind == "cpu":
        return torch.device("cpu")
    torch.cuda.set_device(next(int(os.environ[name]) for name in LOCAL_RANKS if name in os.environ))
    return torch.device("cuda", torch.cuda.current_device())


def _sum_with_mpi4py(world: Any) -> dict[str, object]:
    from mpi4py import MPI

    return _sum_arrays(lambda array: world.Allreduce(MPI.IN_PLACE, array), world.rank)


def _sum_arrays(allreduce: Callable[[Any], object], rank: int) -> dict[str, object]:
    import numpy

    return _sum(allreduce, rank, numpy.empty(BYTES["cpu"] // 4, numpy.float32))


def _sum_tensors(allreduce: Callable[[Any], object], rank: int, device: Any) -> dict[str, object]:
    import torch

    values = torch.empty(BYTES[device.type] // 4, device=device)
    return {"device": values.device, **_sum(allreduce, rank, values)}


def _sum(allreduce: Callable[[Any], object], rank: int, values: Any) -> dict[str, object]:
    """As allreduce.c does, for a tensor or an array. Reading an element waits for a GPU."""

    def once() -> tuple[int, float]:
        values[:] = rank + 1
        began = time.perf_counter()
        allreduce(values)
        total = int(values[0])
        seconds = time.perf_counter() - began
        return total if (values == total).all() else -1, seconds

    first, __ = once()
    REPORTER.traffic_begin()
    allreduce(values[:1])  # no rank sends before all are counting
    totals, seconds = zip(*(once() for __ in range(ROUNDS)))
    REPORTER.traffic_end()
    allreduce(values[:1])  # and none ends before all have counted
    return {"sum": first if set(totals) == {first} else -1, "bytes": ROUNDS * 4 * len(values), "seconds": sum(seconds)}


def _model(seed: int, device: Any) -> Any:
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(seed)  # ranks start apart, so only a working broadcast makes them equal
    return torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)).to(device)


def _optimizer(model: Any) -> Any:
    import torch

    return torch.optim.SGD(model.parameters(), lr=RATE)


def _train(model: Any, optimizer: Any, inputs: Any) -> Any:
    import torch

    for __ in range(STEPS):
        optimizer.zero_grad(set_to_none=True)
        torch.nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True)).backward()
        optimizer.step()
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu()


def _train_together(model: Any, optimizer: Any, rank: int, size: int, device: Any) -> dict[str, object]:
    """Train on this rank's share, and compare with one process that trains on all of the data."""
    import torch

    _try_common_operations(device)
    data = torch.randn(size, 16, 8, generator=torch.Generator().manual_seed(0)).to(device)
    alone = _model(0, device)
    weights = _train(model, optimizer, data[rank])
    expected = _train(alone, _optimizer(alone), data.flatten(0, 1))
    return _compared(weights.numpy(), expected.numpy())


def _try_common_operations(device: Any) -> None:
    """A convolution loads cuDNN, and a data loader's workers are forked from a process in which MPI is running."""
    import torch

    images = [torch.full((3, 8, 8), float(number)) for number in range(4)]
    loader = torch.utils.data.DataLoader(images, batch_size=2, num_workers=2, multiprocessing_context="fork")
    batch, kernel = torch.cat(list(loader)).to(device), torch.ones(2, 3, 3, 3, device=device, requires_grad=True)
    convolved = torch.nn.functional.conv2d(batch, kernel)
    convolved.sum().backward()
    results = {"A convolution": convolved[:, 0, 0, 0] / 27}
    if device.type == "cpu" or torch.cuda.get_device_capability(device) >= (8, 0):
        rows = batch[:, 0, 0].bfloat16()
        results["A product in bfloat16"] = (rows @ torch.ones_like(rows).T)[:, 0] / 8
    for name, found in results.items():
        if not torch.allclose(found.detach().float().cpu(), torch.arange(4.0), atol=0.05):
            sys.exit(f"{name} gave {found.tolist()}, not 0 to 3.")


def _first_weights(seed: int) -> Any:
    import numpy

    return numpy.random.default_rng(seed).standard_normal((8, 1), numpy.float32)


def _train_on_arrays(train: Callable[[int, Any, bool], Any], rank: int, size: int) -> dict[str, object]:
    """The same for the other frameworks, with `train(seed, inputs, together)`."""
    import numpy

    data = numpy.random.default_rng(0).standard_normal((size, 16, 8), numpy.float32)
    return _compared(train(rank, data[rank], True), train(0, data.reshape(-1, 8), False))


def _compared(weights: Any, expected: Any) -> dict[str, object]:
    return {"weights": hashlib.sha256(weights.tobytes()).hexdigest()[:12], "error": abs(weights - expected).max()}


if __name__ == "__main__":
    proofs: list[Callable[[str], None]] = [mpi4py, horovod, horovod_tensorflow, horovod_mxnet, ddp, nms]
    proofs += [torchrun, as_for_torchrun]
    {proof.__name__: proof for proof in proofs}[sys.argv[1]](sys.argv[2] if sys.argv[2:] else "cpu")
