"""PyTorch with its own MPI backend: a wheel, or an editable wheel that points to the job user's tree."""

from __future__ import annotations

import json
import os
import pwd
from collections.abc import Mapping
from pathlib import Path

from .. import compiler_cache, wheels
from ..context import BuildContext, BuildError, link
from ..recipe import FOR_EXTENSIONS, Recipe
from . import pytorch_cuda

_MEMORY_PER_JOB = {False: 3 << 30, True: 8 << 30}  # without and with CUDA, whose attention kernels take the most
# By the tree's own backend, since setup.py is on its way out.
_CALL_BACKEND = "import pkgutil, sys; getattr(pkgutil.resolve_name(sys.argv[1]), sys.argv[2])(sys.argv[3])"
# CMake reads this at project(), and calls the function when it has configured all else.
_SETTINGS = """\
set(MPI_C_COMPILER "{mpi}/bin/mpicc" CACHE FILEPATH "" FORCE)
set(MPI_CXX_COMPILER "{mpi}/bin/mpicxx" CACHE FILEPATH "" FORCE)
set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "" FORCE)
set(Python_NumPy_INCLUDE_DIR "${{CMAKE_CURRENT_LIST_DIR}}/numpy" CACHE PATH "" FORCE)
function(rankzero_require)
  foreach(feature {features})
    if(NOT USE_${{feature}})
      message(FATAL_ERROR "PyTorch would be built without ${{feature}}")
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL rankzero_require)
"""


def wheel(context: BuildContext) -> None:
    tree = context.unpack(top=context.package.options["top"])
    if "cuda_aware" in context.package.options:
        pytorch_cuda.force_awareness(context, tree)
    launchers = {f"CMAKE_{name}_COMPILER_LAUNCHER": "ccache" for name in ("C", "CXX", "CUDA") if context.has("ccache")}
    _compile(context, tree, "build_wheel", context.work / "built", {**launchers, **compiler_cache.DIRECT})
    folders = pytorch_cuda.library_folders(context) if "cuda" in context.package.options else []
    wheels.finish(context, "libtorch_cpu.so*", folders)


def editable(context: BuildContext) -> None:
    """With the user's own compilers and ccache, so that their next build in the tree goes on from this one."""
    tree, toolchain = Path(context.package.options["editable"]), context.package.uses["toolchain"]
    if (earlier := tree / "build/CMakeCache.txt").exists():  # it would hold on to another MPI and compiler
        earlier.rename(f"{earlier}.{earlier.stat().st_mtime_ns}")
    compilers = {"CC": f"{toolchain}/bin/gcc", "CXX": f"{toolchain}/bin/g++", "USE_CCACHE": "0"}
    if "cuda" in context.package.options:
        compilers["CMAKE_CUDA_COMPILER_LAUNCHER"] = "ccache"
    home = pwd.getpwuid(os.getuid()).pw_dir
    _compile(context, tree, "build_editable", context.stage, {**compiler_cache.USERS_OWN, **compilers, "HOME": home})
    context.step("checking what it linked")
    if not (libraries := sorted(tree.glob("*/lib/libtorch_cpu.so"))):
        raise BuildError(f"the build left no libtorch_cpu.so in {tree}")
    context.check_mpi(libraries[-1])


def _compile(context: BuildContext, tree: Path, hook: str, into: Path, tools: Mapping[str, str | None]) -> None:
    options, for_gpus = context.package.options, "cuda" in context.package.options
    # Paths inside the tree are the same under every key, and so is what ccache sees.
    links = tree / "build/rankzero"
    links.mkdir(parents=True, exist_ok=True)
    python = f"{context.package.uses['python']}/bin/python"
    link(links / "numpy", context.output(python, "-c", "import numpy; print(numpy.get_include(), end='')"))
    features = "DISTRIBUTED MPI"
    if for_gpus:
        features += " CUDA"
    if "cudnn_include" in options:
        features += " CUDNN"
    (links / "settings.cmake").write_text(_SETTINGS.format(mpi=context.package.uses["mpi"], features=features))
    jobs = context.jobs_for(_MEMORY_PER_JOB[for_gpus])
    variables = {
        **wheels.compilers(context),
        **tools,
        **_mkl(context, links / "mkl"),
        **(pytorch_cuda.environment(context, links / "nccl") if for_gpus else {}),
        **dict.fromkeys(("BUILD_TEST", "USE_ROCM", "USE_XPU", "PYTORCH_BUILD_NUMBER"), "0"),
        **dict.fromkeys(("USE_DISTRIBUTED", "USE_MPI"), "1"),
        **({"USE_SYSTEM_LIBS": "1"} if "system_libs" in options else {}),
        **dict.fromkeys(("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"), str(jobs)),
        "USE_CUDA": str(int(for_gpus)),
        "PYTORCH_BUILD_VERSION": context.package.version,
        "CMAKE_PROJECT_Torch_INCLUDE": str(links / "settings.cmake"),
        "PYTHONNOUSERSITE": "1",
        # The user's own environment may be the one that has CMake and Ninja.
        "PATH": f"{context.package.uses['python']}/bin:{_own_tools(context, links / 'bin')}:{context.search_path}",
        **json.loads(options["variables"]),
    }
    context.step(f"compiling, {jobs} at a time")
    into.mkdir(exist_ok=True)
    context.run(python, "-c", _CALL_BACKEND, options["backend"], hook, into, cwd=tree, env=variables)


def _own_tools(context: BuildContext, folder: Path) -> Path:
    programs = Path(context.package.options["interpreter"]).parent
    for name in ("cmake", "ninja") if "sites" in context.package.options else ():
        link(folder / name, programs / name)
    return folder


def _mkl(context: BuildContext, folder: Path) -> Mapping[str, str]:
    """MKL's files alone: the rest of the environment may hold another MPI or protobuf."""
    home = Path(context.package.options["interpreter"]).parent.parent
    if "sites" not in context.package.options or not (home / "include/mkl.h").exists():
        return {}
    for pattern in ("include/mkl*", "include/i_malloc.h", "lib/libmkl*", "lib/libiomp5*"):
        for file in home.glob(pattern):
            link(folder / file.relative_to(home), file)
    return {"BLAS": "MKL", "INTEL_MKL_DIR": str(folder), "CMAKE_LIBRARY_PATH": f"{folder}/lib"}


RECIPES = {
    "pytorch": Recipe(
        wheel, revision=1, build_megabytes=10000, installed_megabytes=1500, tools=FOR_EXTENSIONS, runtime=("numa",)
    ),
    "pytorch-cuda": Recipe(
        wheel, revision=1, build_megabytes=30000, installed_megabytes=5000, tools=FOR_EXTENSIONS, runtime=("numa",)
    ),
    "pytorch-editable": Recipe(editable, revision=1, tools=FOR_EXTENSIONS, runtime=("numa",)),
}
