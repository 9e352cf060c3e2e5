"""Moves files and trees into the quarantine and back. Links move as links, and a kill at any point loses nothing.

Outside the quarantine, every name is reached through an open folder, since its owner may be changing it.
"""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import shutil
import stat

from .._base import digests
from .._system.safe_paths import inside, pinned


def take(path: str, held: str, tag: str) -> None:
    """Move `path` to `held`. If it is gone, another host that shares it came first."""
    with contextlib.suppress(FileNotFoundError), pinned(path) as source:
        claimed = _beside(source, f"{tag}.out")
        if not os.path.lexists(held):
            if not os.path.lexists(claimed) and _rename(source, held):
                return
            # Of the hosts that share a path, one wins this rename. overlayfs refuses it for a folder of the image.
            origin = claimed if os.path.lexists(claimed) or _rename(source, claimed) else source
            delete(f"{held}.part")
            _copy(origin, f"{held}.part", {})
            os.rename(f"{held}.part", held)
            sync(os.path.dirname(held))
        if os.path.lexists(claimed):
            delete(claimed)
        else:
            _prune(source, held)


def take_if_empty(path: str, held: str) -> None:
    """Hold an empty copy of the folder, and delete the folder if it is empty too."""
    with contextlib.suppress(FileNotFoundError), pinned(path) as source:
        if not os.path.lexists(held):
            os.makedirs(f"{held}.part", 0o700, exist_ok=True)
            with inside(source) as folder:
                _copy_status(folder, f"{held}.part")
            os.rename(f"{held}.part", held)
        _prune(source, held)


def put_back(held: str, path: str, tag: str) -> list[str]:
    """Reverse `take`, however far it came. Returns the obstacles, and with any of them leaves all of `held` held."""
    delete(f"{held}.part")
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), pinned(path) as target:
        claimed = _beside(target, f"{tag}.out")
        if os.path.lexists(claimed) and not os.path.lexists(held):
            if os.path.lexists(target):
                _copy(claimed, f"{held}.part", {})
                os.rename(f"{held}.part", held)
            else:
                os.rename(claimed, target)
        delete(claimed)
    if found := obstacles(held, path):
        return found
    if os.path.lexists(held):
        with pinned(path) as target:
            _merge(held, target, tag)
    return []


def obstacles(held: str, path: str) -> list[str]:
    if not os.path.lexists(held):
        return []
    try:
        with pinned(path) as target:
            return [f"{path}{below} has appeared since" for below in _collisions(held, target)]
    except FileNotFoundError:
        return [f"the folder {os.path.dirname(path)} is gone"]
    except NotADirectoryError:
        return [f"{os.path.dirname(path)} now leads through a link or a file"]


def fingerprint(path: str) -> str:
    """Equal for two names with the same type, mode, owner and content; empty if there is no such name."""
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    try:
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            digest = digests.of_file(f"/proc/self/fd/{descriptor}")
        else:
            target = os.readlink(b"", dir_fd=descriptor) if stat.S_ISLNK(status.st_mode) else b""
            digest = hashlib.sha256(target).hexdigest()
        return f"{status.st_mode:o}:{status.st_uid}:{status.st_gid}:{digest}"
    finally:
        os.close(descriptor)


def size(path: str) -> int:
    """The bytes in a file or a tree."""
    below = (os.path.join(folder, name) for folder, __, names in os.walk(path) for name in names)
    total = 0
    for name in below if is_folder(path) else [path]:
        with contextlib.suppress(FileNotFoundError):
            total += os.lstat(name).st_size
    return total


def is_folder(path: str) -> bool:
    return not os.path.islink(path) and os.path.isdir(path)


def delete(path: str) -> None:
    if is_folder(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _beside(path: str, tag: str) -> str:
    return os.path.join(os.path.dirname(path), f".rankzero-{tag}")


def _rename(source: str, target: str) -> bool:
    """False if the two are on different file systems."""
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        return False
    return True


def _collisions(held: str, target: str) -> list[str]:
    if not os.path.lexists(target):
        return []
    if not (is_folder(held) and is_folder(target)):
        return [] if fingerprint(held) == fingerprint(target) else [""]
    with inside(target) as folder:
        names = sorted(os.listdir(held))
        return [f"/{name}{below}" for name in names for below in _collisions(f"{held}/{name}", f"{folder}/{name}")]


def _merge(held: str, target: str, tag: str) -> None:
    staging = _beside(target, f"{tag}.in")
    delete(staging)
    if is_folder(held) and is_folder(target):
        with inside(target) as folder:
            for name in os.listdir(held):
                _merge(f"{held}/{name}", f"{folder}/{name}", tag)
    elif os.path.lexists(target):
        if fingerprint(held) != fingerprint(target):
            raise FileExistsError(errno.EEXIST, "A file appeared while its folder was being put back")
    elif not _rename(held, target):
        _copy_out(held, target, staging)
    delete(held)


def _copy_out(held: str, target: str, staging: str) -> None:
    """The copy is made in a folder that only we can enter, and appears whole."""
    os.mkdir(staging, 0o700)
    try:
        with inside(staging) as private:
            if os.stat(private).st_uid != os.geteuid():
                raise PermissionError(errno.EPERM, "A folder that root made there does not belong to root")
            _copy(held, f"{private}/copy", {})
            if os.path.lexists(target):
                raise FileExistsError(errno.EEXIST, "A file appeared while it was being put back")
            os.rename(f"{private}/copy", target)
    finally:
        delete(staging)
    sync(os.path.dirname(target) or "/")


def _prune(source: str, held: str) -> None:
    """Delete from `source` exactly what `held` has a copy of."""
    if is_folder(source) and is_folder(held):
        with inside(source) as folder:
            for name in os.listdir(held):
                _prune(f"{folder}/{name}", f"{held}/{name}")
            if os.listdir(folder):
                return
        os.rmdir(source)
    elif fingerprint(source) == fingerprint(held):
        os.unlink(source)


def _copy(source: str, target: str, copied: dict[tuple[int, int], str]) -> None:
    """Keeps owners, modes, times, extended attributes, and the hard links within the tree."""
    descriptor = os.open(source, os.O_PATH | os.O_NOFOLLOW)
    try:
        status, opened = os.fstat(descriptor), f"/proc/self/fd/{descriptor}"
        if status.st_nlink > 1 and (first := copied.setdefault((status.st_dev, status.st_ino), target)) != target:
            os.link(first, target, follow_symlinks=False)
            return
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink("", dir_fd=descriptor), target)
            os.lchown(target, status.st_uid, status.st_gid)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
            return
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(target, 0o700)
            for name in os.listdir(opened):
                _copy(f"{opened}/{name}", f"{target}/{name}", copied)
        elif stat.S_ISREG(status.st_mode):
            shutil.copyfile(opened, target)
        else:
            os.mknod(target, status.st_mode, status.st_rdev)
        _copy_status(opened, target)
        if stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
            sync(target)
    finally:
        os.close(descriptor)


def _copy_status(source: str, target: str) -> None:
    status = os.stat(source)
    os.chown(target, status.st_uid, status.st_gid)  # first, since it clears the set-user-ID bit
    shutil.copystat(source, target)
