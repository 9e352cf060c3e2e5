"""HPC-X's layout."""

from __future__ import annotations

import os
import re
from pathlib import Path

USUAL_PLACE = "/opt/hpcx"
_OPTIONAL = {"ucc": "ucc", "hcoll": "hcoll", "sharp": "sharp", "nccl": "nccl_rdma_sharp_plugin"}


class NotHpcx(Exception):
    """The folder is no HPC-X, or lacks the Open MPI that was asked for."""


def parts(root: Path, major: str) -> dict[str, str]:
    """Our name for each part -> its folder under `root`. `major` is 4 or 5, or empty for HPC-X's own default."""
    ompi = next((name for name in (f"ompi{major}", "ompi", "ompi5", "ompi4") if (root / name).is_dir()), "ompi")
    for needed in (f"{ompi}/include/mpi.h", f"{ompi}/bin/mpirun", "ucx/lib"):
        if not (root / needed).exists():
            raise NotHpcx(f"It has no {needed}.")
    if major and not re.search(
        rf"OMPI_MAJOR_VERSION +{major}\b".encode(), (root / ompi / "include/mpi.h").read_bytes()
    ):
        raise NotHpcx(f"It has no Open MPI {major}.")
    # The plain UCX refuses MPI_THREAD_MULTIPLE, which Horovod asks for.
    ucx = "ucx/mt" if (root / "ucx/mt/lib").is_dir() else "ucx"
    return {
        "ompi": ompi,
        "ucx": ucx,
        **{name: folder for name, folder in _OPTIONAL.items() if (root / folder).is_dir()},
    }


def version(root: Path) -> str:
    file = root / "VERSION"
    found = re.match(rb"HPC-X v([\w.]+)", file.read_bytes()) if file.is_file() else None
    return os.fsdecode(found[1]) if found else ""
