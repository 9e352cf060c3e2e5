"""Sources that ship in this collection, packed so that the same files always give the same checksum."""

from __future__ import annotations

import hashlib
import io
import tarfile
from pathlib import Path

import tomllib

from ..versions.catalog import Source

_COLLECTION = Path(__file__).resolve().parents[3]
_NOT_SOURCE = ("tests", "build", "__pycache__")


def describe(name: str, folder: str) -> Source:
    return Source(f"{name}.tar", "", hashlib.sha256(pack(folder)).hexdigest(), folder=folder)


def torch_mpi_version() -> str:
    return str(tomllib.loads((_COLLECTION / "torch_mpi/pyproject.toml").read_text())["project"]["version"])


def pack(folder: str) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for file in sorted((_COLLECTION / folder).rglob("*")):
            name = file.relative_to(_COLLECTION / folder)
            if file.is_file() and not any(_is_left_over(part) for part in name.parts):
                member = tarfile.TarInfo(f"source/{name}")
                member.size, member.mtime = file.stat().st_size, 1_000_000_000  # a wheel cannot date from 1970
                tar.addfile(member, io.BytesIO(file.read_bytes()))
    return packed.getvalue()


def _is_left_over(name: str) -> bool:
    return name in _NOT_SOURCE or name.startswith(".") or name.endswith(".egg-info")
