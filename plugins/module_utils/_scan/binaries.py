"""Picks the programs and libraries out of many files, by content, without opening every file of a data set."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator

from .._system import elf

SAMPLE = 4

_LIBRARY_NAME = re.compile(r"\.so(\.|$)")
_DIGITS = "0123456789"


def among(paths: Iterable[str]) -> Iterator[str]:
    """The ELF files. The folders of `paths` are real, and links are left out.

    What can be executed is always opened, and so is what is named like a library. Any other file can at most be a
    plugin, and is opened until `SAMPLE` files with its extension in its folder have proved to be data.
    """
    data: Counter[tuple[str, str]] = Counter()
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode) or not status.st_size:
                continue
            folder, __, name = path.rpartition("/")
            sort = (folder, name.rpartition(".")[2].rstrip(_DIGITS) if "." in name else "")
            if data[sort] < SAMPLE or status.st_mode & 0o111 or _LIBRARY_NAME.search(name):
                if elf.has_magic(path):
                    yield path
                else:
                    data[sort] += 1
