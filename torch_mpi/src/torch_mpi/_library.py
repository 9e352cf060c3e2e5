"""Loads the compiled library, which works only with the PyTorch that it was built for."""

from __future__ import annotations

import functools
import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import torch

_FOLDER = Path(__file__).parent
_RECORD_FORMAT = 1


@dataclass(frozen=True)
class _TorchBuild:
    version: str
    commit: str
    cxx11_abi: bool

    def __str__(self) -> str:
        return f"PyTorch {self.version} (commit {self.commit[:9]}, {'new' if self.cxx11_abi else 'old'} C++ ABI)"


@dataclass(frozen=True)
class Record:
    torch: _TorchBuild
    mpicc: str
    # "openmpi", or "mpich" for all that take their ranks over PMI as it does.
    family: str


@functools.cache
def record() -> Record:
    stored = json.loads((_FOLDER / "build.json").read_text())
    if stored["format"] > _RECORD_FORMAT:
        raise RuntimeError(f"{_FOLDER} holds the library of a newer torch-mpi. Install torch-mpi again.")
    return Record(_TorchBuild(**stored["torch"]), stored["mpicc"], stored["mpi_family"])


def load() -> None:
    built = record()
    running = _TorchBuild(str(torch.__version__), torch.version.git_version, torch.compiled_with_cxx11_abi())
    if built.torch != running:
        raise RuntimeError(f"torch_mpi was built for {built.torch}, but this is {running}.\n{_how_to_rebuild(built)}")
    try:
        torch.ops.load_library(str(_FOLDER / "libtorch_mpi.so"))
    except OSError as error:
        raise RuntimeError(
            f"torch_mpi cannot load its library: {error.__cause__ or error}\n"
            f"It was built with {built.mpicc}; that MPI must be on this host.\n{_how_to_rebuild(built)}"
        ) from error


def _how_to_rebuild(built: Record) -> str:
    pip = f"{shlex.quote(sys.executable)} -m pip install --force-reinstall --no-deps --no-cache-dir"
    return (
        "Rebuild it: run the playbook rankzero.stack.site again or, in the folder of torch-mpi's source,\n"
        f"  MPICC={shlex.quote(built.mpicc)} {pip} ."
    )
