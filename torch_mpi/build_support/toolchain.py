"""Finds the PyTorch and the MPI to build against."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OLDEST_TORCH = (2, 5)


class BuildError(Exception):
    """The message gives the cause and the remedy."""


@dataclass(frozen=True)
class Torch:
    version: str
    commit: str
    cxx11_abi: bool
    distributed: bool
    standard: str
    include_folders: list[str]
    library_folders: list[str]


@dataclass(frozen=True)
class Mpi:
    mpicc: str
    compile_flags: list[str]
    library_folders: list[str]
    libraries: list[str]


def find_torch() -> Torch:
    script = str(Path(__file__).with_name("describe_torch.py"))
    environment = {**os.environ, "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
    # pip's build isolation hides the installed packages through PYTHONPATH, which -I ignores.
    for options in ([], ["-I"]):
        command = [sys.executable, *options, script]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return _supported(Torch(**json.loads(done.stdout.splitlines()[-1])))
    raise BuildError(
        f"{sys.executable} cannot import PyTorch:\n{done.stderr.strip()[-1000:]}\n"
        "Install torch and setuptools first, then run pip install with --no-build-isolation."
    )


def find_mpi() -> Mpi:
    # The MPI wheels put mpicc beside python, where an environment that is not activated has it on no PATH.
    search = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    wanted = os.environ.get("MPICC") or "mpicc"
    mpicc = shutil.which(wanted, path=search)
    if mpicc is None:
        raise BuildError(f"{wanted} was not found. Install an MPI (pip install mpich), or set MPICC to its mpicc.")
    done = subprocess.run([mpicc, "-show"], capture_output=True, text=True, check=False)
    words = shlex.split(done.stdout)
    # The wrapper's own rpath flags are left out: they ask for RUNPATH, which LD_LIBRARY_PATH overrides.
    libraries = [word for word in words if word.startswith("-l")]
    if done.returncode or not libraries:
        raise BuildError(
            f"`{mpicc} -show` names no MPI library:\n{(done.stdout + done.stderr).strip()}\n"
            "Set MPICC to the mpicc of a working MPICH or Open MPI."
        )
    return Mpi(
        mpicc=os.path.abspath(mpicc),
        compile_flags=[word for word in words if word.startswith(("-I", "-D"))],
        library_folders=[os.path.abspath(word[2:]) for word in words if word.startswith("-L")],
        libraries=libraries,
    )


def _supported(torch: Torch) -> Torch:
    if tuple(int(part) for part in torch.version.split(".")[:2]) < OLDEST_TORCH:
        raise BuildError(f"PyTorch {torch.version} is too old. Install 2.5 or later.")
    if not torch.distributed:
        raise BuildError(f"PyTorch {torch.version} was built without torch.distributed. Install an official wheel.")
    return torch
