"""HPC-X and existing MPIs, behind the same bin, include and lib as an MPI that we install ourselves."""

from __future__ import annotations
from ..recipe import FOR_EXTENSIONS, Recipe

import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..._system import hpcx
from .. import mpi_runtime
from ..context import BuildError, BuildContext, link

_COMPILERS = ("mpicc", "mpicxx", "mpic++", "mpifort", "mpif90")
_LAUNCHERS = ("mpiexec", "mpirun")
_INFORMERS = ("ompi_info", "mpichversion")
_HOME = "@HOME@"
# Open MPI hands only its own variables to remote ranks, whose shell may not have the stack at all.
_FORWARDED = (
    "PATH LD_LIBRARY_PATH UCX_NET_DEVICES UCX_TCP_PORT_RANGE FI_TCP_IFACE FI_TCP_PORT_LOW_RANGE "
    "FI_TCP_PORT_HIGH_RANGE NCCL_SOCKET_IFNAME GLOO_SOCKET_IFNAME MPI4PY_LIBMPI RANKZERO_GENERATION"
)
_FORWARD = """\
for name in {names}; do
    if printenv "$name" >/dev/null; then set -- -x "$name" "$@"; fi
done
"""
_SHARED_LIBRARIES = re.compile(r"(/usr(/local)?)?/lib(64|/\w+-linux-gnu)?")
_BUILT_IN = b"/build-result/"


def existing(context: BuildContext) -> None:
    options = context.package.options
    links = {name: options[name] for name in ("include", "lib")}
    if _SHARED_LIBRARIES.fullmatch(options["lib"]):  # first in LD_LIBRARY_PATH, it would override everything else
        (context.stage / "lib").mkdir()
        own = (file for pattern in ("libmpi*.so*", "libopen-*.so*") for file in Path(options["lib"]).glob(pattern))
        links = {"include": options["include"], **{f"lib/{file.name}": str(file.resolve()) for file in own}}
    _link(context, links)
    _wrap(context, Path(options["prefix"], "bin"), f"{options['prefix']}/bin")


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
    _wrap(context, tree / parts["ompi"] / "bin", f"{_HOME}/ompi/bin")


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


def _wrap(context: BuildContext, present: Path, installed: str) -> None:
    """Scripts that work without env.sh. They find the package from their own path, which may lead through a link."""
    needs = mpi_runtime.of(context.package.recipe, context.package.options, _HOME)
    lines = ["#!/bin/sh\n", 'home=$(cd "${0%/*}/.." && pwd)\n']
    lines += [f"export {name}={_word(value)}\n" for name, value in needs.variables.items()]
    if folders := ":".join(needs.library_folders):
        lines.append(f"export LD_LIBRARY_PATH={_word(folders)}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\n")
    forward = _FORWARD.format(names=" ".join([_FORWARDED, *needs.variables]))
    (context.stage / "bin").mkdir()
    for name in (*_COMPILERS, *_LAUNCHERS, *_INFORMERS):
        if (present / name).exists():
            forwards = name in _LAUNCHERS and context.package.options["family"] == "openmpi"
            call = f'exec {_word(f"{installed}/{name}")} "$@"\n'
            (context.stage / "bin" / name).write_text("".join([*lines, forward * forwards, call]))
            (context.stage / "bin" / name).chmod(0o755)


def _word(text: str) -> str:
    return '"$home"'.join(shlex.quote(part) if part else "" for part in text.split(_HOME))


RECIPES = {
    "hpcx": Recipe(hpc_x, revision=2, build_megabytes=4000, installed_megabytes=2000, runtime=('numa',), compiles=False),
    "existing": Recipe(existing, revision=3, compiles=False),
}
