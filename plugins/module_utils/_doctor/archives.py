"""Whether a static library can be linked into a shared one, read from its relocations."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_MAGIC = b"!<arch>\n"
_MEMBER = struct.Struct("48x10s2x")  # its size, in decimal
_LARGEST_MEMBER = 256 * 1024 * 1024
_LITTLE_ENDIAN_64 = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<18xH20xQ12xH2x")  # machine, offset of sections, number of sections
_SECTION = struct.Struct("<4xIQ8xQQII16x")  # type, flags, offset, size, symbol table, section to relocate
_RELOCATION = struct.Struct("<8xII8x")  # type, symbol
_SYMBOL = struct.Struct("<4xBB18x")  # binding and type, visibility
_SHT_RELA, _SHF_ALLOC = 4, 2


@dataclass(frozen=True)
class _Forbidden:
    always: Mapping[int, str]
    # Against a symbol that another library may override. -fPIE, the default of most compilers, makes these.
    if_overridable: Mapping[int, str]


_FORBIDDEN = {
    62: _Forbidden({10: "R_X86_64_32", 11: "R_X86_64_32S", 23: "R_X86_64_TPOFF32"}, {2: "R_X86_64_PC32"}),
    183: _Forbidden({549: "R_AARCH64_TLSLE_ADD_TPREL_HI12"}, {275: "R_AARCH64_ADR_PREL_PG_HI21"}),
}


def relocation_against_pic(path: str) -> str | None:
    """The name of a relocation that the linker refuses in a shared library. None also if the file is unreadable."""
    try:
        return next((name for member in _members(path) for name in _forbidden(member)), None)
    except (OSError, ValueError, LookupError, OverflowError, struct.error):
        return None


def _members(path: str) -> Iterator[bytes]:
    if not os.path.isfile(path):
        return
    with open(path, "rb") as archive:
        if archive.read(len(_MAGIC)) != _MAGIC:
            return
        while header := archive.read(_MEMBER.size):
            size = int(_MEMBER.unpack(header)[0])
            if not 0 <= size <= _LARGEST_MEMBER:
                return
            yield archive.read(size + size % 2)


def _forbidden(member: bytes) -> Iterator[str]:
    if not member.startswith(_LITTLE_ENDIAN_64):
        return
    machine, sections_at, count = _HEADER.unpack_from(member)
    rules = _FORBIDDEN[machine]
    sections = list(_SECTION.iter_unpack(member[sections_at : sections_at + count * _SECTION.size]))
    for kind, __, offset, size, symbols, target in sections:
        if kind != _SHT_RELA or not sections[target][1] & _SHF_ALLOC:  # debugging information is never loaded
            continue
        for relocation, symbol in _RELOCATION.iter_unpack(member[offset : offset + size]):
            if relocation in rules.always:
                yield rules.always[relocation]
            elif relocation in rules.if_overridable:
                binding, visibility = _SYMBOL.unpack_from(member, sections[symbols][2] + symbol * _SYMBOL.size)
                if binding >> 4 and not visibility & 3:
                    yield rules.if_overridable[relocation]
