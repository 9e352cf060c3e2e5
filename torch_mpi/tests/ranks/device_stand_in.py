"""The code for CUDA tensors, run on a stand-in: CPU tensors, and the streams of fake_streams.cpp.

This shows the order of events and the arithmetic. It shows nothing about CUDA itself, or a CUDA-aware MPI.
"""

import contextlib
import ctypes
import functools
import subprocess
import time
from pathlib import Path
from unittest import mock

import calls
import torch
import torch.distributed as dist
from calls import Case
from support import shared
from torch.utils import cpp_extension

from torch_mpi import _groups

ROUTES = ("staged", "direct")


@functools.cache
def fake_streams():
    library = shared("fake_streams.so")
    if dist.get_rank() == 0:
        flags = ["-std=c++20", "-shared", "-fPIC", f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
        flags += ["-DGLOG_USE_GLOG_EXPORT", *(f"-I{folder}" for folder in cpp_extension.include_paths())]
        libraries = [*(f"-L{folder}" for folder in cpp_extension.library_paths()), "-lc10"]
        subprocess.run(
            ["c++", *flags, Path(__file__).with_name("fake_streams.cpp"), *libraries, "-o", library], check=True
        )
    dist.barrier()
    return ctypes.CDLL(str(library))


def variable(name):
    return ctypes.c_int.in_dll(fake_streams(), name)


@contextlib.contextmanager
def device_group(route):
    with mock.patch.object(_groups, "cpu_route", route):
        group = dist.new_group()
    fake_streams().swap_streams()
    try:
        yield group
    finally:
        fake_streams().swap_streams()


def check_every_operation_dtype_and_reduction(rank, size):
    for route in ROUTES:
        with device_group(route) as group:
            calls.verify(calls.every_case(group=group))
            calls.verify((call, Case(group=group, strided=True)) for call in calls.REDUCING + calls.MOVING)
            calls.verify([(calls.all_reduce, Case(rows=400_000 * size, op="AVG", group=group))])


def check_inputs_are_read_only_after_the_kernels_that_write_them(rank, size):
    for route in ROUTES:
        with device_group(route) as group:
            tensor, received = torch.zeros(8), torch.zeros(8)
            variable("kernels_finished").value = 0
            works = [
                dist.isend(tensor, (rank + 1) % size, group=group),
                dist.irecv(received, (rank - 1) % size, group=group),
                dist.all_reduce(total := torch.zeros(8), group=group, async_op=True),
            ]
            time.sleep(0.1)
            early = any(work.is_completed() for work in works)
            tensor.fill_(1), total.fill_(1)
            variable("kernels_finished").value = 1
            for work in works:
                work.wait()
            assert (early, received.tolist(), total.tolist()) == (False, [1] * 8, [size] * 8)


def check_only_a_side_stream_is_synchronised(rank, size):
    names = ("events_on_callers_stream", "syncs_of_callers_stream", "syncs_of_side_stream")
    # Before MPI reads and after the results are stored; with a direct route, also after each reduction.
    for route, syncs in (("staged", 2), ("direct", 2 + size - 1)):
        with device_group(route) as group:
            for name in names:
                variable(name).value = 0
            dist.reduce_scatter_tensor(torch.zeros(2), torch.ones(2 * size), group=group)
            assert [variable(name).value for name in names] == [1, 0, syncs]
