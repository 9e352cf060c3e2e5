"""The reversible escape under which paths cross JSON: a name that is not UTF-8 would fail the task."""

from __future__ import annotations

import os
import re
from pathlib import Path

_ESCAPE = re.compile(rb"\\(?:\\|x([0-9a-f]{2}))")


def escape(path: str) -> str:
    r"""Double each backslash, and write each byte that is not UTF-8 as \xNN."""
    return os.fsencode(path).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")


def unescape(text: str) -> str:
    return os.fsdecode(_ESCAPE.sub(lambda found: bytes([int(found[1], 16)]) if found[1] else b"\\", text.encode()))


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are normalised and absolute."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def nearest(path: str | Path) -> Path:
    """`path`, or the deepest of its parents that exists."""
    return next(each for each in (Path(path), *Path(path).parents) if each.exists())
