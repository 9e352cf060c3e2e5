"""Tells from a file's content whether it is a piece of an MPI or of protobuf. Nothing is run."""

from __future__ import annotations

import functools
import os
import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

from .._system import elf
from .._system.disk import Disk
from . import signatures
from .signatures import MPICH, OTHER_MPI, PROTOBUF, Signature

LIBRARY, ARCHIVE, PROGRAM, TEXT = "library", "archive", "program", "text"

_ELF, _AR = b"\x7fELF", b"!<arch>\n"
_LARGEST_TEXT = 1024 * 1024
_LARGEST_INDEX = 8 * 1024 * 1024
# It starts at the first dot, since a search for a fixed byte is many times faster than one for a class.
_RELEASE = re.compile(rb"\.(?<=\0\d\.)\d\d?(?:\.\d\d?(?:(?:rc|a|b)\d+)?)?(?=\0)")


@dataclass(frozen=True)
class Evidence:
    path: str  # real
    form: str  # library, archive, program or text
    kind: str
    version: str = ""
    vendor: str = ""
    native: bool = True  # false for a twin that is built for another architecture


def identify(disk: Disk, path: str) -> Evidence | None:
    start = disk.read(path, 20)
    if start.startswith(_AR):
        return _archive(disk, path)
    if not start.startswith(_ELF):
        return _marked(path, TEXT, signatures.TEXTS, disk.read(path, _LARGEST_TEXT))
    described = elf.read(path)
    if described is None:
        return None
    if kind := _kind_of(elf.symbols(path).defined) if described.soname or not described.interpreter else None:
        found: Evidence | None = _library(disk, path, kind, described.soname or "")
    elif found := _marked(path, PROGRAM, signatures.PROGRAMS, b"" if described.soname else disk.read(path)):
        found = replace(found, version=next(filter(None, map(_protobuf_release, described.needed)), ""))
    return found and replace(found, native=_is_native(start))


def is_twin(disk: Disk, path: str) -> bool:
    """Whether it is a program, library or archive for another architecture."""
    start = disk.read(path, 20)
    if start.startswith(_AR):
        start = _first_object(disk.read(path, _LARGEST_INDEX))
    return start.startswith(_ELF) and not _is_native(start)


def _library(disk: Disk, path: str, kind: str, soname: str) -> Evidence:
    if kind == PROTOBUF:
        return Evidence(path, LIBRARY, kind, _protobuf_release(soname))
    data = disk.read(path)
    if kind == OTHER_MPI and b"MPICH Version" in data:  # built for the standard ABI
        kind = MPICH
    # Both families keep their release as a string of its own; what they embed repeats less, or has fewer fields.
    releases = Counter(data[found.start() - 1 : found.end()].decode() for found in _RELEASE.finditer(data))
    version = max((r for r in releases if r[0] != "0"), key=lambda r: (r.count("."), releases[r]), default="")
    vendor = next((name for mark, name in signatures.VENDORS if kind == MPICH and mark in data), "")
    return Evidence(path, LIBRARY, kind, version, vendor)


def _archive(disk: Disk, path: str) -> Evidence | None:
    data = disk.read(path, _LARGEST_INDEX)
    index = data.partition(_ELF)[0]  # the names that its objects define come before the first of them
    names = {name for __, row in signatures.SYMBOLS for name in row if b"\0%s\0" % name.encode() in index}
    kind = _kind_of(names)
    return Evidence(path, ARCHIVE, kind, native=not is_twin(disk, path)) if kind else None


def _kind_of(defined: Container[str]) -> str | None:
    return next((kind for kind, names in signatures.SYMBOLS if all(name in defined for name in names)), None)


def _marked(path: str, form: str, table: Iterable[Signature], data: bytes) -> Evidence | None:
    for signature in table:
        if found := signature.mark.search(data):
            version = ".".join(os.fsdecode(group).lstrip("0") or "0" for group in found.groups())
            return Evidence(path, form, signature.kind, _upstream(version) if signature.kind == PROTOBUF else version)
    return None


def _protobuf_release(soname: str) -> str:
    found = re.fullmatch(r"libproto(?:buf(?:-lite)?|c)d?\.so\.([\d.]+)", soname)
    if not found:
        return ""
    return _upstream(found[1]) if "." in found[1] else signatures.PROTOBUF_SERIES.get(found[1], "")


def _upstream(version: str) -> str:
    """From 22 on, one release is 25.3 to upstream, 4.25.3 in its headers and 25.3.0 in its sonames."""
    fields = version.split(".")
    if not fields[0].isdigit() or int(fields[0]) < 4:
        return ".".join(fields[:3])
    return ".".join(fields[:2] if int(fields[0]) >= 22 else fields[1:3])


def _first_object(archive: bytes) -> bytes:
    start = archive.find(_ELF)
    return archive[start : start + 20] if start >= 0 else b""


def _is_native(header: bytes) -> bool:
    return _machine(header) == _own_machine()


def _machine(header: bytes) -> bytes:
    return header[4:6] + header[18:20]  # word size, byte order, architecture


@functools.cache
def _own_machine() -> bytes:
    with open("/proc/self/exe", "rb") as program:
        return _machine(program.read(20))
