"""Training on a share of each batch must give the weights of training on all of it in one process."""

import copy

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import fsdp
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.device_mesh import init_device_mesh
from torch.nn.parallel import DistributedDataParallel

ROWS_PER_RANK = 4


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(7, 301), nn.Tanh(), nn.Linear(301, 301), nn.Tanh(), nn.Linear(301, 1))


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    for batch in batches:
        optimizer.zero_grad()
        (model(batch) - 1).square().mean().backward()
        optimizer.step()


def assert_trains_like_one_process(model, distribute, batches=None, tolerance=1e-5):
    rank, size = dist.get_rank(), dist.get_world_size()
    batches = torch.randn(4, size * ROWS_PER_RANK, 7) if batches is None else batches
    alone, before = copy.deepcopy(model), model(batches[0]).detach()
    train(alone, batches)
    model = distribute(model)
    train(model, batches.chunk(size, dim=1)[rank])
    with torch.no_grad():
        torch.testing.assert_close(model(batches[0]), alone(batches[0]), atol=tolerance, rtol=0)
        assert (alone(batches[0]) - before).abs().max() > 10 * tolerance


def check_ddp(rank, size):
    def distribute(model):
        if rank > 0:
            nn.init.zeros_(model[0].bias)  # DDP starts from rank 0's weights
        return DistributedDataParallel(model, bucket_cap_mb=0.1, find_unused_parameters=True)

    assert_trains_like_one_process(network(), distribute)


def check_ddp_with_a_float16_hook(rank, size):
    def distribute(model):
        model = DistributedDataParallel(model)
        model.register_comm_hook(None, default_hooks.fp16_compress_hook)
        return model

    assert_trains_like_one_process(network(), distribute, tolerance=5e-3)


def check_ddp_with_sparse_gradients(rank, size):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(20, 5, sparse=True), nn.Linear(5, 1))
    assert_trains_like_one_process(model, DistributedDataParallel, torch.randint(20, (4, size * ROWS_PER_RANK)))


def check_fsdp(rank, size):
    def distribute(model):
        return fsdp.FullyShardedDataParallel(model, device_id=torch.device("cpu"))

    assert_trains_like_one_process(network(), distribute)


def check_fully_shard(rank, size):
    def distribute(model):
        mesh = init_device_mesh("cpu", (size,))
        for module in (model[0], model[2], model):
            fsdp.fully_shard(module, mesh=mesh)
        return model

    assert_trains_like_one_process(network(), distribute)
