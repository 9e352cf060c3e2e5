"""HPC-X and existing MPIs, behind the same bin, include and lib as an MPI that we install ourselves."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..._system import hpcx
from ..context import BuildContext, BuildError, link
from ..mpi_runtime import HOME, PREFIX_VARIABLES, Runtime, write_script
from ..recipe import Recipe

_COMPILERS = ("mpicc", "mpicxx", "mpic++", "mpifort", "mpif90")
_LAUNCHERS = ("mpiexec", "mpirun")
_INFORMERS = ("ompi_info", "mpichversion")
_HPCX_LIBRARIES = ("ompi/lib", "ucx/lib", "ucx/lib/ucx", "ucc/lib", "ucc/lib/ucc", "hcoll/lib", "sharp/lib")
_SHARED_LIBRARIES = re.compile(r"(/usr(/local)?)?/lib(64|/\w+-linux-gnu)?")
_BUILT_IN = b"/build-result/"


def existing(context: BuildContext) -> None:
    options = context.package.options
    links = {name: options[name] for name in ("include", "lib")}
    if _SHARED_LIBRARIES.fullmatch(options["lib"]):  # first in LD_LIBRARY_PATH, it would override everything else
        (context.stage / "lib").mkdir()
        libraries = (
            file for pattern in ("libmpi*.so*", "libopen-*.so*") for file in Path(options["lib"]).glob(pattern)
        )
        links = {"include": options["include"], **{f"lib/{file.name}": str(file.resolve()) for file in libraries}}
    _link(context, links)
    _wrap(context, Path(options["prefix"], "bin"), f"{options['prefix']}/bin", _existing_runtime(options, HOME))


def hpc_x(context: BuildContext) -> None:
    """From an archive, or from the folder that the option `prefix` names."""
    adopted = context.package.options.get("prefix")
    tree = Path(adopted) if adopted else context.unpack().rename(context.stage / "hpcx")
    try:
        parts = hpcx.parts(tree, context.package.options["openmpi"])
    except hpcx.NotHpcx as unfit:
        raise BuildError(f"the archive cannot serve as HPC-X. {unfit}") from None
    if not adopted:
        shutil.rmtree(tree / "sources", ignore_errors=True)
        _relocate(tree, f"{context.package.path}/hpcx")
    links = {name: f"{adopted or 'hpcx'}/{folder}" for name, folder in parts.items()}
    _link(context, {**links, "include": "ompi/include", "lib": "ompi/lib"})
    # By its absolute path: that makes mpirun set OPAL_PREFIX and the search paths for its remote daemons.
    _wrap(context, tree / parts["ompi"] / "bin", f"{HOME}/ompi/bin", _hpcx_runtime(context.package.options, HOME))


def _relocate(tree: Path, place: str) -> None:
    """Text files name the folder in which NVIDIA built it. Binaries do too, and follow OPAL_PREFIX instead."""
    for file in tree.rglob("*"):
        if file.is_file() and not file.is_symlink() and file.stat().st_size < 1 << 20:
            content = file.read_bytes()
            if _BUILT_IN in content and b"\0" not in content:
                file.chmod(file.stat().st_mode | 0o200)
                file.write_bytes(re.sub(_BUILT_IN + rb"[\w.+-]+", place.encode(), content))


def _link(context: BuildContext, links: Mapping[str, str]) -> None:
    for name, target in links.items():
        link(context.stage / name, target)


def _wrap(context: BuildContext, present: Path, installed: str, needs: Runtime) -> None:
    (context.stage / "bin").mkdir()
    for name in (*_COMPILERS, *_LAUNCHERS, *_INFORMERS):
        if (present / name).exists():
            forwards = name in _LAUNCHERS and context.package.options["family"] == "openmpi"
            write_script(context.stage / "bin" / name, f"{installed}/{name}", needs, forwards)


def _hpcx_runtime(options: Mapping[str, str], home: str) -> Runtime:
    return Runtime([f"{home}/{name}" for name in _HPCX_LIBRARIES], dict.fromkeys(PREFIX_VARIABLES, f"{home}/ompi"))


def _existing_runtime(options: Mapping[str, str], home: str) -> Runtime:
    # An OPAL_PREFIX that an image set for another Open MPI would redirect this one.
    variables = {"OPAL_PREFIX": options["prefix"]} if options["family"] == "openmpi" else {}
    return Runtime([f"{home}/lib"], variables)


RECIPES = {
    "hpcx": Recipe(
        hpc_x,
        revision=2,
        build_megabytes=4000,
        installed_megabytes=2000,
        runtime=("numa",),
        compiles=False,
        mpi_runtime=_hpcx_runtime,
    ),
    "existing": Recipe(existing, revision=3, compiles=False, mpi_runtime=_existing_runtime),
}
