"""The kernel's table of mounts."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .._base.paths import within

TABLE = "/proc/self/mountinfo"
_NETWORK = re.compile(r"nfs4?|cifs|smb3|lustre|gpfs|beegfs|ceph|glusterfs|panfs|wekafs|afs|9p|virtiofs|ocfs2|gfs2")
_FUSE = re.compile(r"fuse(\.(?!fuse-overlayfs$).*)?")  # sshfs, s3fs and the like


@dataclass(frozen=True)
class Mount:
    kind: str
    source: str
    root: str

    @property
    def is_network(self) -> bool:
        return bool(_NETWORK.fullmatch(self.kind) or _FUSE.fullmatch(self.kind))


def by_point() -> dict[str, Mount]:
    """Of several mounts on one point, the last one covers the others."""
    mounts = {}
    for line in Path(TABLE).read_bytes().split(b"\n")[:-1]:
        fields = [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda n: bytes([int(n[1], 8)]), f)) for f in line.split(b" ")]
        kind, source = fields[fields.index("-", 6) + 1 :][:2]
        mounts[fields[4]] = Mount(kind, source, fields[3])
    return mounts


def inside(path: str) -> list[str]:
    return [point for point in by_point() if within(point, path)]
