"""What builds can use besides the distribution's compiler: environment modules, and CUDA toolkits."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Mapping, Sequence

from .._base.errors import Refusal
from .._base.phrases import one_line
from . import accounts, commands, shells

# Modules are loaded after a purge, so that those which every login gets do not count.
_LOAD = """
type module >/dev/null 2>&1 || { echo 'a login shell has no module command' >&2; exit 1; }
module purge >/dev/null 2>&1
printf '\\0before\\0'; env -0
module load "$@" >&2 || exit
printf '\\0after\\0'; env -0
"""
_BOOKKEEPING = re.compile(r"_.*|LOADEDMODULES|MODULE.*|LMOD.*|MANPATH|INFOPATH|BASH_FUNC.*|.*_modshare")


def module_environment(user: str, modules: Sequence[str]) -> dict[str, str]:
    """What loading them adds to the environment. Of a search path, only the new folders."""
    if not modules:
        return {}
    done = commands.run(["timeout", "60", "bash", "-lc", _LOAD, "bash", *modules], user=user)
    dumps = done.stdout.partition("\0before\0")[2].partition("\0after\0")[::2]
    before, after = (shells.read_variables(dump.split("\0")) for dump in dumps)
    if done.returncode or before == after:
        raise Refusal(
            f"The environment modules {', '.join(modules)} cannot be loaded.",
            one_line(done.stderr, 400) or "Loading them changes nothing.",
            f"Run `module avail` as {user}, and correct rankzero_build_modules.",
        )
    added = {}
    for name, value in sorted(after.items()):
        if value != before.get(name) and not _BOOKKEEPING.fullmatch(name):
            old = before.get(name, "").split(":") if name.endswith("PATH") else []
            added[name] = ":".join(part for part in value.split(":") if part not in old) if old else value
    return {name: value for name, value in added.items() if value}


def gcc(modules: Mapping[str, str]) -> str:
    found = shutil.which("gcc", path=f"{modules.get('PATH', '/usr/bin')}:{commands.SYSTEM_PATH}")
    return _output(found, "-dumpversion", modules).strip().partition(".")[0] if found else ""


def cmake(modules: Mapping[str, str]) -> str:
    """The series that builds would get; empty if it has yet to be installed."""
    path = {**modules, "PATH": ":".join(filter(None, [modules.get("PATH"), "/usr/bin"]))}
    return "".join(re.findall(r"^cmake version (\d+\.\d+)", _output("cmake", "--version", path)))


def cuda_toolkits(named: str, modules: Mapping[str, str]) -> dict[str, str]:
    """Folder -> version, such as 12.8. One that is named, or that a module brings, is the only candidate."""
    from_module = shutil.which("nvcc", path=modules.get("PATH", ""))
    chosen = named or (os.path.dirname(os.path.dirname(from_module)) if from_module else "")
    usual = [*glob.glob("/usr/local/cuda*"), *glob.glob("/opt/pytorch/cuda")]  # the last is on AWS's PyTorch images
    homes = [chosen] if chosen else sorted({*map(os.path.realpath, usual), "/usr"})
    outputs = {home: _output(f"{home}/bin/nvcc", "--version", modules) for home in homes}
    return {home: found[1] for home, output in outputs.items() if (found := re.search(r"release (\d+\.\d+)", output))}


def _output(program: str, option: str, modules: Mapping[str, str]) -> str:
    """As the user that builds: a program which that user cannot run is of no use."""
    return commands.run(["/usr/bin/env", program, option], user=accounts.build_user(), env=modules).stdout
