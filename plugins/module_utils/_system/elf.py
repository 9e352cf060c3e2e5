"""Reads what an ELF file says about its linking, without running it."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

_MAGIC = b"\x7fELF"
_MACHINES = {3: "i386", 20: "ppc", 21: "ppc64", 22: "s390", 40: "arm", 62: "x86_64", 183: "aarch64", 243: "riscv"}
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP = 1, 2, 3
_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 0, 1, 5, 14, 15, 29
_DT_DEPAUDIT, _DT_AUDIT = 0x6FFFFEFB, 0x6FFFFEFC
_SHT_DYNSYM = 11
_LARGEST_TABLE = 64 * 1024 * 1024
_LONGEST_STRING = 64 * 1024


@dataclass(frozen=True)
class Elf:
    bits: int
    arch: str
    is_dynamic: bool
    interpreter: str | None
    soname: str | None
    needed: tuple[str, ...]
    rpath: tuple[str, ...]
    runpath: tuple[str, ...]
    audit: tuple[str, ...] = ()  # libraries that the loader runs before it loads anything else


@dataclass(frozen=True)
class Symbols:
    """The names in the dynamic symbol table."""

    defined: frozenset[str]
    undefined: frozenset[str]


def read(path: str) -> Elf | None:
    """Links are followed. None for anything but a whole, readable ELF file."""
    return _parse(path, _Reader.describe)


def has_magic(path: str) -> bool:
    """Whether a regular file starts as an ELF file does; many times cheaper than `read`. Raises `OSError`."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | os.O_NOFOLLOW)
    try:
        return os.read(descriptor, len(_MAGIC)) == _MAGIC
    finally:
        os.close(descriptor)


def symbols(path: str) -> Symbols:
    """Empty for what `read` rejects, and for a file without section headers."""
    return _parse(path, _Reader.symbols) or Symbols(frozenset(), frozenset())


def _parse(path: str, extract: Callable[[_Reader], T]) -> T | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # opening a device can have effects
            return None
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            return extract(_Reader(descriptor))
        finally:
            os.close(descriptor)
    except (OSError, ValueError, LookupError, OverflowError, struct.error):
        return None


@dataclass(frozen=True)
class _Layout:
    """`struct` formats that skip every field that is not used here."""

    header: str  # machine, offset of segments, offset of sections, number of segments, number of sections
    segment: str  # type, offset, address, size in the file
    section: str  # type, offset, size, linked section
    dynamic: str  # tag, value
    symbol: str  # name, section


_LAYOUTS = {
    32: _Layout("18xH8xII8xH2xH2x", "III4xI12x", "4xI8xIII12x", "II", "I10xH"),
    64: _Layout("18xH12xQQ8xH2xH2x", "I4xQQ8xQ16x", "4xI16xQQI20x", "QQ", "I2xH16x"),
}


class _Reader:
    """Raises one of the errors that `_parse` expects if the file is no ELF file or is cut short."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._size = os.fstat(descriptor).st_size
        ident = self._bytes(0, 6)
        if ident[:4] != _MAGIC:
            raise ValueError("not an ELF file")
        self._bits = {1: 32, 2: 64}[ident[4]]
        self._order = {1: "<", 2: ">"}[ident[5]]
        self._layout = _LAYOUTS[self._bits]
        self._machine, segments_at, sections_at, segments, sections = self._rows(self._layout.header, 0, 1)[0]
        self._segments = self._rows(self._layout.segment, segments_at, segments)
        self._sections = self._rows(self._layout.section, sections_at, sections)
        if any(size and offset + size > self._size for __, offset, __, size in self._segments):
            raise ValueError("a segment ends beyond the file")

    def describe(self) -> Elf:
        entries = self._dynamic_entries()

        def strings(wanted: int) -> tuple[str, ...]:
            places = [value for tag, value in entries if tag == wanted]
            return tuple(self._string(self._offset_of(dict(entries)[_DT_STRTAB]) + place) for place in places)

        def folders(wanted: int) -> tuple[str, ...]:
            return tuple(folder for value in strings(wanted) for folder in value.split(":"))

        interpreters = (self._string(at) for kind, at, __, size in self._segments if kind == _PT_INTERP and size)
        return Elf(
            bits=self._bits,
            arch=_MACHINES.get(self._machine, f"machine-{self._machine}"),
            is_dynamic=bool(entries),
            interpreter=next(interpreters, None),
            soname=next(iter(strings(_DT_SONAME)), None),
            needed=strings(_DT_NEEDED),
            rpath=folders(_DT_RPATH),
            runpath=folders(_DT_RUNPATH),
            audit=folders(_DT_AUDIT) + folders(_DT_DEPAUDIT),
        )

    def symbols(self) -> Symbols:
        defined: set[str] = set()
        undefined: set[str] = set()
        for kind, offset, size, link in self._sections:
            if kind == _SHT_DYNSYM:
                # Decoded once, one character a byte, so that offsets hold.
                names = self._bytes(*self._sections[link][1:3]).decode("ascii", "surrogateescape")
                for start, section in self._table(self._layout.symbol, offset, size):
                    (defined if section else undefined).add(names[start : names.index("\0", start)])
        return Symbols(frozenset(defined - {""}), frozenset(undefined - {""}))

    def _dynamic_entries(self) -> list[tuple[int, int]]:
        entries = []
        for kind, offset, __, size in self._segments:
            if kind == _PT_DYNAMIC:
                for tag, value in self._table(self._layout.dynamic, offset, size):
                    if tag == _DT_NULL:
                        break
                    entries.append((tag, value))
        return entries

    def _offset_of(self, address: int) -> int:
        for kind, offset, start, size in self._segments:
            if kind == _PT_LOAD and start <= address < start + size:
                return offset + address - start
        raise ValueError("an address lies in no segment")

    def _string(self, offset: int) -> str:
        data = os.pread(self._descriptor, 256, offset)
        if 0 not in data:
            data = os.pread(self._descriptor, _LONGEST_STRING, offset)
        return os.fsdecode(data[: data.index(0)])

    def _table(self, row: str, offset: int, size: int) -> list[tuple[int, ...]]:
        return self._rows(row, offset, size // struct.calcsize(self._order + row))

    def _rows(self, row: str, offset: int, count: int) -> list[tuple[int, ...]]:
        shape = struct.Struct(self._order + row)
        return list(shape.iter_unpack(self._bytes(offset, shape.size * count)))

    def _bytes(self, offset: int, size: int) -> bytes:
        if size > _LARGEST_TABLE or offset + size > self._size:
            raise ValueError("a table is too large, or ends beyond the file")
        return os.pread(self._descriptor, size, offset)
