"""Wheels that compile against the stack's PyTorch."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ..workshop import BuildError, Workshop, dynamic_files


def torch_mpi(shop: Workshop) -> None:
    build_wheel(shop, shop.unpack(), {"MPICC": f"{shop.package.uses['mpi']}/bin/mpicc"})


def torchvision(shop: Workshop) -> None:
    unwanted = {f"TORCHVISION_USE_{name}": "0" for name in ("WEBP", "NVJPEG", "FFMPEG", "VIDEO_CODEC")}
    settings = {"BUILD_VERSION": shop.package.version, "FORCE_CUDA": str(int("cuda" in shop.package.options))}
    build_wheel(shop, shop.unpack(), {**settings, "CFLAGS": "-g0", **unwanted})


def build_wheel(shop: Workshop, source: Path, environment: Mapping[str, str]) -> None:
    """Leave a wheel in the stage that finds PyTorch beside itself, and the stack's MPI if it uses one."""
    python = f"{shop.package.uses['python']}/bin/python"
    if "cuda" in shop.package.options:
        architectures = shop.package.options["gpu_architectures"]
        environment = {**environment, "CUDA_HOME": shop.cuda_home, "TORCH_CUDA_ARCH_LIST": architectures}
    shop.step("compiling")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    shop.run(python, "-m", "pip", "wheel", "--verbose", *offline, "--wheel-dir=built", source, env=environment)
    shop.step("checking what it linked")
    shop.run(python, "-m", "wheel", "unpack", "--dest=opened", next(shop.work.glob("built/*.whl")))
    opened = next(shop.work.glob("opened/*"))
    if not (libraries := dynamic_files(opened)):
        raise BuildError("the wheel holds no compiled extension")
    mpi = [f"{shop.package.uses['mpi']}/lib"] if "mpi" in shop.package.uses else []
    site = next(Path(shop.package.uses["python"]).glob("lib/*/site-packages"))
    beside = ["torch/lib", *(str(folder.relative_to(site)) for folder in sorted(site.glob("nvidia/*/lib")))]
    for library in libraries:
        shop.set_rpath(library, *mpi, *(f"$ORIGIN/{os.path.relpath(opened / to, library.parent)}" for to in beside))
        if mpi:
            shop.check_mpi(library)
    shop.run(python, "-m", "wheel", "pack", f"--dest-dir={shop.stage}", opened)
