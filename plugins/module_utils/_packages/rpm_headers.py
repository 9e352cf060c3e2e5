"""Takes whole headers out of rpm's database, so that they can be put in again."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator

from .._system.programs import call

_NAME, _VERSION, _RELEASE, _ARCH = 1000, 1001, 1002, 1022


def exported() -> Iterator[tuple[str, bytes]]:
    """Each package's name-version-release.architecture, and its header.

    A header is 8 bytes of magic, two counts, an index of tags, and their values.
    """
    export, start = os.fsencode(call(["rpmdb", "--exportdb"])), 0
    while start < len(export):
        tags, size = struct.unpack_from(">II", export, start + 8)
        values_at = 16 + 16 * tags
        header = export[start : start + values_at + size]
        offsets = dict(struct.iter_unpack(">I4xi4x", header[16:values_at]))
        name, version, release, arch = (
            os.fsdecode(header[values_at + offsets[tag] :].partition(b"\0")[0]) if tag in offsets else ""
            for tag in (_NAME, _VERSION, _RELEASE, _ARCH)
        )
        yield f"{name}-{version}-{release}.{arch}", header
        start += len(header)


def put_back(header: bytes) -> None:
    call(["rpmdb", "--importdb"], stdin=os.fsdecode(header))
