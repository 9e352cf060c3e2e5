"""For the user's own builds: compilers that go through ccache, and a faster linker."""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path

from ..context import BuildContext, BuildError, link
from ..recipe import Recipe

_COMPILERS = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++"}
# How each signs what it links.
_SIGNS = {"lld": b"Linker: ", "mold": b"mold "}
# Paths below the working folder's top one become relative, so that a second checkout hits the first one's results.
# The locale would otherwise keep a login from hitting what an ssh command or the stack compiled.
_SCRIPT = """#!/bin/sh
top=${{PWD#/}}
export CCACHE_BASEDIR="${{CCACHE_BASEDIR:-/${{top%%/*}}}}" CCACHE_NOHASHDIR=1
export CCACHE_MAXSIZE="${{CCACHE_MAXSIZE:-{size}}}" CCACHE_SLOPPINESS="${{CCACHE_SLOPPINESS:-locale}}"
exec {ccache} {command} "$@"
"""
_TRIAL = (
    '#include <stdexcept>\nint main() { try { throw std::range_error(""); } catch (...) { return 0; } return 1; }\n'
)


def build(context: BuildContext) -> None:
    linker, size = context.package.options["linker"], context.package.options["ccache_size"]

    def script(name: str, command: str) -> None:
        (context.stage / name).parent.mkdir(exist_ok=True)
        (context.stage / name).write_text(_SCRIPT.format(size=size, ccache=_find(context, "ccache"), command=command))
        (context.stage / name).chmod(0o755)

    flags = []
    if linker in _SIGNS:
        _try_linker(context, linker)
        flags = [f"-B{context.package.path}/linker"]
    for name, real in _COMPILERS.items():
        script(f"bin/{name}", shlex.join([_find(context, real), *flags]))
    script("cuda/nvcc", '"${CUDA_HOME:?names no CUDA toolkit}/bin/nvcc"')


def _try_linker(context: BuildContext, linker: str) -> None:
    context.step(f"a trial link with {linker}")
    link(context.stage / "linker/ld", _find(context, f"ld.{linker}"))
    Path("trial.cc").write_text(_TRIAL)
    context.run(_find(context, "g++"), f"-B{context.stage}/linker", "-o", "trial", "trial.cc")
    context.run("./trial")
    if _SIGNS[linker] not in Path("trial").read_bytes():
        raise BuildError(f"g++ did not link with {linker}; set rankzero_linker to default")


def _find(context: BuildContext, program: str) -> str:
    found = shutil.which(program, path=f"{context.package.environment.get('PATH', '/usr/bin')}:/usr/bin")
    if found is None:
        raise BuildError(f"{program}: command not found")
    return found


RECIPES = {
    "toolchain": Recipe(build, revision=2, runtime=("ccache",)),
}
