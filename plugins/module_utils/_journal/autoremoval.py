"""Keeps `apt autoremove` away from packages without marking them as manually installed.

The marks thus stay the user's: a later `apt install g++` changes one, and `restore` can see that.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable

from . import transfer
from .journal_files import write

_FOLDER = "/etc/apt/apt.conf.d"
_HEADER = "// Written by rankzero.stack, whose restore needs these packages or takes them out, and deletes this file.\n"


def forbid(keys: Iterable[str], purpose: Iterable[str]) -> None:
    """`purpose` is any list of names that tells this step from others, and that it can give to `allow` again."""
    if names := sorted({key.partition(":")[0] for key in keys}):
        patterns = (re.sub(r"[+.]", r"[\g<0>]", name) for name in names)
        write(
            _path(purpose),
            (_HEADER + "".join(f'APT::NeverAutoRemove:: "^{one}$";\n' for one in patterns)).encode(),
            0o644,
        )


def allow(purpose: Iterable[str]) -> None:
    path = _path(purpose)
    transfer.delete(path)
    transfer.delete(f"{path}~")  # a draft that a kill left


def _path(purpose: Iterable[str]) -> str:
    return f"{_FOLDER}/90rankzero-{hashlib.sha256(' '.join(sorted(purpose)).encode()).hexdigest()[:8]}"
