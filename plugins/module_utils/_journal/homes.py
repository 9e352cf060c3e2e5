"""Tells what a home holds of its user's own."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase

from .._system.accounts import SKELETON
from . import blocks

_TRACES = (
    *(".cache/motd.legal-displayed", ".motd_shown", ".sudo_as_admin_successful", ".Xauthority"),  # of a login
    *(".ansible/tmp/*", ".ansible_async/*"),
    *(".conda/environments.txt", ".keras/keras.json", ".nv/ComputeCache/*"),  # of what the stack runs as the user
)
_HISTORY = ".bash_history"
_LEAVING = {b"exit", b"logout"}
_LARGEST_START_UP_FILE = 1024 * 1024


def belongings(home: str, inside: str = "") -> Iterator[str]:
    """Relative paths of all that is not from the account's creation, the stack, Ansible or a mere login."""
    with contextlib.suppress(FileNotFoundError):  # a host that shares the home may be taking things out
        names = sorted(os.listdir(f"{home}/{inside}"))
        if inside and not names and not inside.startswith(".") and not os.path.isdir(f"{SKELETON}/{inside}"):
            yield inside
        for name in (os.path.join(inside, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                if any(fnmatchcase(name, trace) for trace in _TRACES):
                    continue
                if stat.S_ISDIR(os.lstat(f"{home}/{name}").st_mode):
                    yield from belongings(home, name)
                elif not _is_untouched(f"{home}/{name}", name):
                    yield name


def is_shared(home: str) -> bool:
    """Whether a block is left in it after this host has taken out its own."""
    for name in (".bashrc", ".zshenv", ".ssh/config"):
        with contextlib.suppress(OSError, blocks.Damaged):
            if blocks.every_block(_read(f"{home}/{name}")):
                return True
    return False


def _is_untouched(path: str, name: str) -> bool:
    original, status = f"{SKELETON}/{name}", os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return os.path.islink(original) and os.readlink(original) == os.readlink(path)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_START_UP_FILE:
        return False
    text = _read(path)
    if name == _HISTORY:
        return _LEAVING.issuperset(text.split())
    rest = _without_blocks(text)
    return rest == _read(os.path.realpath(original)) if os.path.isfile(original) else bool(text) and not rest


def _without_blocks(text: bytes) -> bytes:
    """On a shared home, ours stay until the last host restores."""
    with contextlib.suppress(blocks.Damaged):
        for name in [block.name for block in blocks.every_block(text)]:
            while (block := blocks.find(text, name)) and not block.edited:
                text = blocks.withdraw(text, block, min(block.hosts, default=""))
    return text


def _read(path: str) -> bytes:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(_LARGEST_START_UP_FILE)
