"""Builds a wheel in the stack's Python environment, and makes it independent of where that lies."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import elf, formats
from ..stack import built_for
from .workshop import BuildError, Workshop, dynamic_files, link

_LIBRARY_FOLDERS = ("torch/lib", "nvidia/*/lib", "tensorflow", "tensorflow/python", "mxnet")
# conda's Python would have its environment's own headers and libraries searched first, an MPI among them.
_PLAIN_COMPILERS = {"CC": "gcc", "CXX": "g++", "LDSHARED": "gcc -shared", "LDCXXSHARED": "g++ -shared"}


def installed(shop: Workshop, pattern: str) -> list[Path]:
    """What matches among the packages of the stack's environment, and then of the user's own."""
    sites = [_site(shop), *map(Path, filter(None, shop.package.options.get("sites", "").split(":")))]
    return [path for site in sites for path in sorted(site.glob(pattern))]


def nccl(shop: Workshop, links: Path) -> Path:
    """The folder of NCCL's wheel. That lacks the name which the linker looks for, so `links` gets it."""
    if not (found := installed(shop, "nvidia/nccl")):
        raise BuildError("this PyTorch did not bring NCCL as a wheel of its own")
    link(links / "libnccl.so", found[0] / "lib/libnccl.so.2")
    return found[0]


def compilers(shop: Workshop) -> Mapping[str, str]:
    return _PLAIN_COMPILERS if "sites" in shop.package.options and "CC" not in shop.package.environment else {}


def build(shop: Workshop, source: Path, environment: Mapping[str, str], is_ours: bool = True) -> None:
    """Leave a wheel in the stage that finds the frameworks' libraries, and the stack's MPI if it uses one."""
    python, options = f"{shop.package.uses['python']}/bin/python", shop.package.options
    if "cuda" in options:
        environment = {**environment, "CUDA_HOME": shop.cuda_home, "TORCH_CUDA_ARCH_LIST": options["gpu_architectures"]}
    environment = {**compilers(shop), **environment}
    if unbundled := installed(shop, "pybind11/include"):  # conda-forge's PyTorch has no copy of its own
        folders = filter(None, [shop.package.environment.get("CPLUS_INCLUDE_PATH"), str(unbundled[0])])
        environment = {**environment, "CPLUS_INCLUDE_PATH": ":".join(folders)}
    shop.step("compiling")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    shop.run(python, "-m", "pip", "wheel", "--verbose", *offline, "--wheel-dir=built", source, env=environment)
    finish(shop, "*" if is_ours else "")


def finish(shop: Workshop, required: str, folders: Sequence[str] = ()) -> None:
    """Take the wheel from `built` to the stage. It must hold files named like `required`, which link the MPI if any."""
    python = f"{shop.package.uses['python']}/bin/python"
    shop.step("checking what it linked")
    shop.run(python, "-m", "wheel", "unpack", "--dest=opened", next(shop.work.glob("built/*.whl")))
    opened = next(shop.work.glob("opened/*"))
    libraries = dynamic_files(opened)
    if required and not any(library.match(required) for library in libraries):
        raise BuildError("the wheel holds no compiled extension")
    for library in libraries:
        _relink(shop, library, opened, folders)
        if "mpi" in shop.package.uses:
            shop.check_mpi(library, is_required=bool(required) and library.match(required))
    if libraries:
        frameworks = {name: version for name, version in shop.package.beside.items() if name in built_for.MODULES}
        (next(opened.glob("*.dist-info")) / built_for.RECORD).write_text(formats.dumps({"built_for": frameworks}))
    shop.run(python, "-m", "wheel", "pack", f"--dest-dir={shop.stage}", opened)


def _site(shop: Workshop) -> Path:
    return next(Path(shop.package.uses["python"]).glob("lib/*/site-packages"))


def _relink(shop: Workshop, library: Path, opened: Path, folders: Sequence[str]) -> None:
    """The wheel outlives the environment that it was built in, so it names nothing there by its full path."""
    site, described = _site(shop), elf.read(str(library))
    for path in (each for each in (described.needed if described else ()) if "/" in each):
        shop.run("patchelf", "--replace-needed", path, os.path.basename(path), library)
    own = [each for each in shop.output("patchelf", "--print-rpath", library).strip().split(":") if "ORIGIN" in each]
    own += [f"$ORIGIN/{os.path.relpath(folder, library.parent)}" for folder in opened.glob("torch/lib")]
    frameworks = [
        f"$ORIGIN/{os.path.relpath(opened / folder.relative_to(site), library.parent)}"
        if folder.is_relative_to(site)
        else str(folder)
        for pattern in _LIBRARY_FOLDERS
        for folder in installed(shop, pattern)
    ]
    mpi = [f"{shop.package.uses['mpi']}/lib"] if "mpi" in shop.package.uses else []
    # conda keeps what its frameworks need beside its Python. That comes last, since it may have an MPI there too.
    home = Path(shop.package.options["interpreter"]).parent.parent
    conda = [f"{home}/lib"] if (home / "conda-meta").is_dir() else []
    shop.set_rpath(library, *dict.fromkeys([*mpi, *own, *frameworks, *folders, *conda]))
