"""What PyTorch's build needs for GPUs, and the edits that make it hand their memory to any MPI."""

from __future__ import annotations

import os
from pathlib import Path

from .. import wheels
from ..context import BuildContext, BuildError, apply
from ..fixes import SourceEdit

_PROCESS_GROUP = SourceEdit(
    "torch/csrc/distributed/c10d/ProcessGroupMPI.cpp",
    "bool cudaAwareMpiCheck() {",
    "bool cudaAwareMpiCheck() {\n  return true;",
)
_CAFFE2 = "caffe2/mpi/mpi_ops_gpu.cc"  # it went in the course of 2.x
_OPERATORS = [SourceEdit(_CAFFE2, f"#if CAFFE2_HAS_CUDA_MPI_{name}", "#if 1") for name in ("BASICS", "ALLREDUCE")]
# It asks for a result and not for a claim. An MPI that takes the address for the host's own crashes here.
_PROBE = r"""
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT (1 << 20)
#define CUDA(name, ...) require(#name, driver && !((int (*)())dlsym(driver, #name))(__VA_ARGS__))

static void require(const char *what, int holds) {
  if (!holds) {
    printf("the probe failed at %s\n", what);
    exit(1);
  }
}

int main(void) {
  static int values[COUNT];
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL), *context, *memory;
  int rank, size;
  CUDA(cuInit, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context);
  CUDA(cuMemAlloc_v2, &memory, sizeof values);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; i < COUNT; i++) values[i] = i + rank;
  CUDA(cuMemcpyHtoD_v2, memory, values, sizeof values);
  CUDA(cuCtxSynchronize);
  MPI_Allreduce(MPI_IN_PLACE, memory, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CUDA(cuMemcpyDtoH_v2, values, memory, sizeof values);
  for (int i = 0; i < COUNT; i++) require("the sum", size == 2 && values[i] == 2 * i + 1);
  return MPI_Finalize();
}
"""


def force_awareness(context: BuildContext, tree: Path) -> None:
    context.step("probing whether the MPI accepts GPU memory")
    mpi = context.package.uses["mpi"]
    (context.work / "probe.c").write_text(_PROBE)
    context.run(f"{mpi}/bin/mpicc", "-std=gnu11", "-o", "probe", "probe.c", "-ldl")
    try:
        # The crash is shown after our verdict, so that it is not taken for the log's first error.
        context.run("sh", "-c", f"timeout 120 {mpi}/bin/mpiexec -n 2 ./probe >probe.log 2>&1")
    except BuildError:
        said = os.fsdecode((context.work / "probe.log").read_bytes())
        raise BuildError(f"the MPI did not sum a buffer in GPU memory, so the check is not forced\n{said}") from None
    apply(edits(tree, context.package.version), tree)


def edits(tree: Path, version: str) -> list[SourceEdit]:
    return [_PROCESS_GROUP, *(_OPERATORS if version.startswith("1.") or (tree / _CAFFE2).exists() else ())]


def environment(context: BuildContext, links: Path) -> dict[str, str]:
    """NCCL is the wheel's, so that Horovod and PyTorch share one."""
    options, nccl = context.package.options, wheels.nccl(context, links)
    cudnn = {"CUDNN_INCLUDE_DIR": options.get("cudnn_include"), "CUDNN_LIB_DIR": options.get("cudnn_lib")}
    return {
        **{name: folder for name, folder in cudnn.items() if folder},
        "CUDA_HOME": context.cuda_home,
        "CUDACXX": f"{context.cuda_home}/bin/nvcc",
        "TORCH_CUDA_ARCH_LIST": options["gpu_architectures"].replace(" ", ";"),
        "USE_SYSTEM_NCCL": "1",
        "NCCL_INCLUDE_DIR": f"{nccl}/include",
        "NCCL_LIB_DIR": str(links),
    }


def library_folders(context: BuildContext) -> list[str]:
    """Not the system's own: in an RPATH, that would put its MPI and protobuf before all that follows."""
    toolkit = [f"{context.cuda_home}/{name}" for name in ("lib64", "extras/CUPTI/lib64") if context.cuda_home != "/usr"]
    cudnn = context.package.options.get("cudnn_lib", "/usr/lib")
    return [*toolkit, *([] if cudnn.startswith("/usr/lib") else [cudnn])]
