"""The loader's cache: what it holds, which entry wins, and how to rebuild it."""

from __future__ import annotations

import os
import struct
import subprocess
from dataclasses import dataclass

from .._base.errors import Refusal
from .._base.paths import escape
from .._system import commands
from . import trace

FILE = "/etc/ld.so.cache"
TIME_LIMIT = 120.0

_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER = struct.Struct("=20xI24x")  # the number of entries
_ROW = struct.Struct("=iII4xQ")  # flags, soname, path, hardware capabilities
# The second byte of the flags. Zero stands for the 32-bit relative of the host's architecture.
_ARCHITECTURES = {0x03: "x86_64", 0x04: "s390", 0x05: "ppc64", 0x08: "x32", 0x09: "arm", 0x0A: "aarch64", 0x10: "riscv"}
_RELATIVES = {"x86_64": "i386", "i386": "i386", "aarch64": "arm", "ppc64": "ppc"}


@dataclass(frozen=True)
class CacheEntry:
    soname: str
    path: str
    arch: str
    needs_capability: bool = False  # used only on a processor with certain features


def entries(file: str = FILE) -> list[CacheEntry]:
    """In the order in which the loader tries them. Like the loader, takes a missing or damaged cache as empty."""
    try:
        with open(file, "rb") as source:
            data = source.read()
        data = data[data.index(_MAGIC) :]  # before glibc 2.32 a table in an older format comes first
        (count,) = _HEADER.unpack_from(data)
        rows = (_ROW.unpack_from(data, _HEADER.size + number * _ROW.size) for number in range(count))
        return [
            CacheEntry(_string(data, soname), _string(data, path), _arch(flags), bool(capabilities))
            for flags, soname, path, capabilities in rows
        ]
    except (OSError, ValueError, struct.error):
        return []


def winner(soname: str, cached: list[CacheEntry]) -> CacheEntry | None:
    """The entry that a program of this host's architecture gets."""
    rivals = [entry for entry in cached if entry.soname == soname and entry.arch == trace.native_arch()]
    if any(entry.needs_capability for entry in rivals):
        chosen = trace.lookup(soname)  # only the loader knows what this processor can use
        rivals = [entry for entry in rivals if not entry.needs_capability or os.path.realpath(entry.path) == chosen]
    return next(iter(rivals), None)


def refresh() -> None:
    done = ldconfig()
    if done.returncode:
        raise Refusal(
            "The loader's cache could not be rebuilt.",
            escape(done.stderr.strip()),
            "Run with sudo, and check that /etc is writable and its disk not full.",
        )


def ldconfig(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return commands.run(["ldconfig", *arguments], timeout=TIME_LIMIT)
    except OSError as error:
        raise Refusal("ldconfig does not start.", str(error), "Reinstall the C library's tools.") from None
    except subprocess.TimeoutExpired:
        raise Refusal(
            f"ldconfig did not end within {TIME_LIMIT:g} s.",
            "A folder that /etc/ld.so.conf.d names may be on a stale mount.",
            "Run `ldconfig -NXv`, and see after which folder it stops.",
        ) from None


def _string(data: bytes, offset: int) -> str:
    return os.fsdecode(data[offset : data.index(0, offset)])


def _arch(flags: int) -> str:
    kind = flags >> 8
    return _ARCHITECTURES.get(kind, "unknown") if kind else _RELATIVES.get(trace.native_arch(), "unknown")
