"""Puts an artifact in place. It was packed by an unprivileged build, and root unpacks it."""

from __future__ import annotations

import os
import shutil
import tarfile
from pathlib import Path, PurePosixPath

from .._base import digests
from .._base.errors import Refusal
from . import trees


def install(archive: str, sha256: str, tree: str) -> bool:
    return trees.replace(tree, lambda draft: _extract(archive, sha256, draft))


def _extract(archive: str, sha256: str, target: Path) -> list[Path]:
    """Hosts' Python may predate tarfile's filters, so only folders, plain files and links are written, by hand."""
    digests.check_arrival(archive, sha256)
    written = []
    with tarfile.open(archive) as tar:
        for member in tar:
            name = PurePosixPath(member.name)
            path = target / name
            through_link = any((target / part).is_symlink() for part in (name, *name.parents))
            if name.is_absolute() or ".." in name.parts or through_link or member.isdev():
                raise Refusal(
                    f"The artifact {os.path.basename(archive)} is not safe to unpack.",
                    f"Its member {member.name!r} is a device, or would be written outside its folder.",
                    "Delete it from the store's artifacts folder; the next run builds it again.",
                )
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.issym():
                path.symlink_to(member.linkname)
            elif content := tar.extractfile(member):
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
                os.utime(path, (member.mtime, member.mtime))  # Python's compiled files record their source's time
            written.append(path)
    return written
