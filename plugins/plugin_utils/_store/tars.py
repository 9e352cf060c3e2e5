"""Tar archives that depend on nothing but their members, so that the same files always give the same checksum."""

from __future__ import annotations

import hashlib
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

TOP = "source"


@dataclass(frozen=True)
class Member:
    name: Path
    content: bytes = b""
    is_executable: bool = False
    link: str = ""


def digest(members: Iterable[Member]) -> str:
    """That of the archive which `write` would make."""
    sha256 = hashlib.sha256()
    for block in _blocks(members):
        sha256.update(block)
    return sha256.hexdigest()


def write(members: Iterable[Member], archive: Path) -> None:
    with archive.open("wb") as file:
        file.writelines(_blocks(members))


def _blocks(members: Iterable[Member]) -> Iterator[bytes]:
    size = 2 * tarfile.BLOCKSIZE  # the mark at the end
    for member in members:
        header = tarfile.TarInfo(f"{TOP}/{member.name}")
        header.type, header.linkname = tarfile.SYMTYPE if member.link else tarfile.REGTYPE, member.link
        header.size, header.mode = len(member.content), 0o755 if member.is_executable else 0o644
        header.mtime = 1_000_000_000  # a wheel cannot date from 1970
        for block in (header.tobuf(), member.content, bytes(-header.size % tarfile.BLOCKSIZE)):
            size += len(block)
            yield block
    yield bytes(2 * tarfile.BLOCKSIZE + -size % tarfile.RECORDSIZE)
