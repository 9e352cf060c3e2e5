import os
from unittest import mock

import calls
import torch
import torch.distributed as dist
from calls import Case
from support import shared
from torch.distributed import _functional_collectives as functional
from torch.distributed.device_mesh import init_device_mesh


def check_every_operation_in_a_subgroup(rank, size):
    group = dist.new_group([size - 2, size - 1])
    if rank < size - 2:
        assert group == dist.GroupMember.NON_GROUP_MEMBER
        return
    assert (dist.get_backend(group), group.rank(), group.size()) == ("mpi", rank - size + 2, 2)
    calls.verify((call, Case(group=group)) for call in calls.REDUCING + calls.MOVING)
    if rank == size - 1:
        dist.send(torch.ones(1), size - 2, group=group)
    else:
        assert dist.recv(torch.ones(1), group=group) == size - 1


def check_a_group_of_one(rank, size):
    group = [dist.new_group([r]) for r in range(size)][rank]
    calls.verify((call, Case(group=group, op="AVG")) for call in calls.REDUCING + calls.MOVING[:-1])


def check_groups_do_not_wait_for_each_other(rank, size):
    groups, tensors = [dist.new_group(), dist.new_group()], [torch.ones(100_000), torch.full((100_000,), 2.0)]
    order = (0, 1) if rank else (1, 0)
    for work in [dist.all_reduce(tensors[index], group=groups[index], async_op=True) for index in order]:
        work.wait()
    assert [tensor.unique().tolist() for tensor in tensors] == [[size], [2 * size]]


def check_destroyed_groups_give_their_communicators_back(rank, size):
    alone = None
    for __ in range(2100):  # MPICH has 2048
        alone = dist.new_group([0])
        dist.destroy_process_group(alone)
    assert (alone == dist.GroupMember.NON_GROUP_MEMBER) == (rank > 0)


def check_an_mpi_group_under_a_gloo_default_group(rank, size):
    dist.destroy_process_group()
    dist.init_process_group("gloo", init_method=shared("gloo-default").as_uri(), rank=rank, world_size=size)
    calls.verify([(calls.all_reduce, Case(op="AVG", strided=True, group=dist.new_group(backend="mpi")))])


def check_the_same_where_its_ranks_are_not_mpis(rank, size):
    dist.destroy_process_group()
    dist.init_process_group("gloo", init_method=shared("rotated").as_uri(), rank=(rank + 1) % size, world_size=size)
    for group in (dist.new_group(backend="mpi"), dist.new_group([0, 1], backend="mpi")):
        if group != dist.GroupMember.NON_GROUP_MEMBER:
            calls.verify((call, Case(group=group)) for call in calls.REDUCING + calls.MOVING)


def check_mpi_beside_another_backend_in_the_default_group(rank, size):
    """Gloo stands in for NCCL, which PyTorch does not make without a GPU."""
    for index, backend in enumerate(("cpu:mpi,cuda:gloo", "cpu:mpi")):
        dist.destroy_process_group()
        meeting = shared(f"mixed{index}").as_uri()
        dist.init_process_group(backend, init_method=meeting, rank=size - 1 - rank, world_size=size)
        calls.verify((call, Case(group=group)) for group in (None, dist.new_group()) for call in calls.MOVING)
        torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))(torch.ones(2)).sum().backward()


def check_any_default_group_needs_no_variables(rank, size):
    assert "MASTER_ADDR" not in os.environ
    # With no argument, a PyTorch built for CUDA would make an NCCL group.
    for arguments in [("gloo",), ("cpu:mpi,cuda:gloo",), *[()] * (torch.version.cuda is None)]:
        dist.destroy_process_group()
        dist.init_process_group(*arguments)
        assert (dist.get_rank(), dist.get_world_size()) == (rank, size)
        calls.verify([(calls.all_reduce, Case())])


def check_the_variables_of_torchrun_may_be_set_beside_mpis(rank, size):
    dist.destroy_process_group()
    with mock.patch.dict(os.environ, RANK=str(size - 1 - rank), WORLD_SIZE=str(size)):
        dist.init_process_group("gloo")
    assert dist.get_rank() == size - 1 - rank
    calls.verify([(calls.all_gather, Case(group=dist.new_group(backend="mpi")))])


def check_device_mesh_and_functional_collectives(rank, size):
    mesh = init_device_mesh("cpu", (size,))
    assert functional.all_reduce(torch.ones(2), "sum", mesh).tolist() == [size] * 2
    assert functional.all_gather_tensor(torch.tensor([rank]), 0, mesh).tolist() == list(range(size))
