"""Paths as text: what lies in what, and the reversible escape under which names that are not UTF-8 cross JSON."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ESCAPE = re.compile(rb"\\(?:\\|x([0-9a-f]{2}))")


def escape(path: str) -> str:
    r"""Double each backslash, and write each byte that is not UTF-8 as \xNN."""
    return os.fsencode(path).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")


def escape_all(value: Any) -> Any:
    """Every text in a document."""
    if isinstance(value, dict):
        return {escape(key): escape_all(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [escape_all(item) for item in value]
    return escape(value) if isinstance(value, str) else value


def unescape(text: str) -> str:
    return os.fsdecode(_ESCAPE.sub(lambda found: bytes([int(found[1], 16)]) if found[1] else b"\\", text.encode()))


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are normalised and absolute."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def lineage(path: str) -> Iterator[str]:
    """A normalised absolute path, then each folder above it."""
    while path != "/":
        yield path
        path = path.rpartition("/")[0] or "/"
    yield path


def parents(path: str) -> list[str]:
    """Nearest first, without the root."""
    return list(lineage(path))[1:-1]


def nearest(path: str | Path) -> Path:
    """`path`, or the deepest of its parents that exists."""
    return next(each for each in (Path(path), *Path(path).parents) if each.exists())
