"""Horovod 0.28.1 for PyTorch and MPI, with NCCL where the stack is for GPUs."""

from __future__ import annotations

import re
from pathlib import Path

from ..workshop import BuildError, Edit, Workshop
from . import horovod_cuda
from .extensions import build_wheel

_EDITS = (
    # Debug information makes the build much slower and the library many times larger.
    Edit("setup.py", "'RelWithDebInfo'", "'Release'"),
    # GCC 13's headers no longer bring these in by the way.
    Edit("horovod/common/group_table.h", "#include <mutex>", "#include <cstdint>\n#include <mutex>\n#include <string>"),
    Edit("horovod/common/common.h", "#include <memory>", "#include <memory>\n#include <stdexcept>"),
    # GCC 14 notices an assignment to this member even in a template that nothing uses.
    Edit("third_party/flatbuffers/include/flatbuffers/stl_emulation.h", "const size_type count_;", "size_type count_;"),
    # MPICH's launcher calls itself Hydra, and names MPICH only if its build folder did.
    Edit("horovod/runner/mpi_run.py", "'MPICH' in output:", "'MPICH' in output or output.startswith('HYDRA'):"),
    # PyTorch's optimisers take zero_grad(set_to_none=...).
    Edit("horovod/torch/optimizer.py", "def zero_grad(self):", "def zero_grad(self, *args, **kwargs):"),
    Edit("horovod/torch/optimizer.py", "self).zero_grad()", "self).zero_grad(*args, **kwargs)"),
)
# Otherwise a toolkit that happens to be on the builder decides what the whole fleet gets.
_WITHOUT_CUDA = (
    Edit("cmake/Modules/FindPytorch.cmake", "if(Pytorch_ROCM)\n", "set(Pytorch_CUDA FALSE)\nif(Pytorch_ROCM)\n"),
    Edit("CMakeLists.txt", "if(CMAKE_CUDA_COMPILER)\n", "if(FALSE)\n"),
)


def build(shop: Workshop) -> None:
    standard = cxx_standard(Path(shop.package.uses["python"]))
    lists = ("CMakeLists.txt", "horovod/torch/CMakeLists.txt")
    raised = [Edit(file, "set(CMAKE_CXX_STANDARD 14)", f"set(CMAKE_CXX_STANDARD {standard})") for file in lists]
    cpu = Edit("CMakeLists.txt", 'set_build_arch_flags("${ARCH_FLAGS}")', f"add_compile_options({_cpu_flags(shop)})")
    environment = {
        "MPI_HOME": shop.package.uses["mpi"],
        **{f"HOROVOD_WITH_{name}": "1" for name in ("MPI", "PYTORCH")},
        # Gloo is what elastic mode needs, whose rendezvous server runs unauthenticated code (CVE-2024-10190).
        **{f"HOROVOD_WITHOUT_{name}": "1" for name in ("GLOO", "TENSORFLOW", "MXNET")},
    }
    for_gpus = "cuda" in shop.package.options
    source = shop.unpack([*_EDITS, *raised, cpu, *(horovod_cuda.EDITS if for_gpus else _WITHOUT_CUDA)])
    build_wheel(shop, source, {**environment, **(horovod_cuda.environment(shop) if for_gpus else {})})


def cxx_standard(environment: Path) -> int:
    """The standard with which the PyTorch in this virtual environment compiles its own extensions."""
    helpers = environment.glob("lib/*/site-packages/torch/utils/cpp_extension.py")
    standards = [int(found) for file in helpers for found in re.findall(rb"-std=c\+\+(\d\d)\b", file.read_bytes())]
    if not standards:
        raise BuildError(f"the PyTorch in {environment} names no C++ standard in torch/utils/cpp_extension.py")
    return max(standards)


def _cpu_flags(shop: Workshop) -> str:
    """Those of the platform that the artifact is for; left alone, Horovod would ask the builder's CPU."""
    return " ".join(f"-m{feature}" for feature in shop.package.options["cpu"].split())
