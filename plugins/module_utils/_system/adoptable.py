"""An MPI that is on the host already, read from its files. None of it is run."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path

from .._base import digests
from .._base.errors import Refusal
from . import accounts, commands, elf, hpcx

_REMEDY = "Set rankzero_mpi_prefix to the folder that holds its bin, include and lib, or use rankzero_mpi: mpich."


def existing(prefix: str) -> dict[str, str]:
    multiarch = f"{platform.machine()}-linux-gnu"
    header = _first(prefix, "include/mpi.h", f"include/{multiarch}/mpi/mpi.h")
    text = os.fsdecode(header.read_bytes())
    defined = dict(re.findall(r'(?m)^[ \t]*#[ \t]*define[ \t]+(\w+_(?:SUB)?VERSION)[ \t]+"?([\w.]+)', text))
    if "OMPI_MAJOR_VERSION" in defined:
        parts = (defined.get(f"OMPI_{part}_VERSION", "0") for part in ("MAJOR", "MINOR", "RELEASE"))
        family, version = "openmpi", ".".join(parts)
    else:
        family, version = "mpich", defined.get("MPICH_VERSION") or defined.get("MPICH2_VERSION", "")
    if not version:
        raise Refusal(f"The MPI in {prefix} is unknown.", f"{header} is neither Open MPI's nor MPICH's.", _REMEDY)
    for program in ("mpicc", "mpiexec"):
        _first(prefix, f"bin/{program}")
    folders = ("lib", "lib64", f"lib/{multiarch}")
    link = _first(prefix, *(f"{folder}/{name}" for name in ("libmpi.so", "libmpich.so") for folder in folders))
    library = str(link.resolve())
    described = elf.read(library)
    if described is None:  # MPICH's wheel has a linker script there
        library = str(_first(str(link.parent), "libmpi.so.12", "libmpi.so.40").resolve())
        described = elf.read(library)
    is_hidden = commands.run(["test", "-r", library], user=accounts.build_user()).returncode != 0
    return {
        **({"hidden_from": accounts.build_user()} if is_hidden else {}),
        "prefix": prefix,
        "real_prefix": os.path.realpath(prefix),
        "family": family,
        "version": version,
        "standard": defined.get("MPI_VERSION", ""),
        "include": str(header.parent),
        "lib": str(link.parent),
        "library": library,
        "soname": (described and described.soname) or link.name,
        "sha256": digests.of_file(library),
    }


def hpc_x(root: str, major: str) -> dict[str, str]:
    try:
        parts = hpcx.parts(Path(root), major)
    except hpcx.NotHpcx as unfit:
        remedy = "Set rankzero_mpi_prefix to the folder that holds ompi and ucx, and check rankzero_hpcx_openmpi."
        raise Refusal(f"{root} cannot serve as HPC-X.", str(unfit), remedy) from None
    found = existing(f"{root}/{parts['ompi']}")
    version = hpcx.version(Path(root)) or f"with Open MPI {found['version']}"
    return {**found, "prefix": root, "real_prefix": os.path.realpath(root), "version": version}


def _first(prefix: str, *names: str) -> Path:
    for name in names:
        if Path(prefix, name).is_file():
            return Path(prefix, name)
    raise Refusal(f"There is no whole MPI in {prefix}.", f"{prefix}/{names[0]} does not exist.", _REMEDY)
