"""One file under /etc/ld.so.conf.d."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path

from .._base.errors import Refusal
from .._base.paths import escape

MAIN = "/etc/ld.so.conf"
FOLDER = "/etc/ld.so.conf.d"

_NAME = re.compile(r"\w[\w.+-]{0,199}", re.ASCII)
# ldconfig has no quoting: # starts a comment, = a library type, and white space at the end is dropped.
_UNWRITABLE = re.compile(r"[#=\n\r\0]|\s\Z")


def file_of(name: str) -> str:
    """`name` may be typed with or without `.conf`."""
    if not _NAME.fullmatch(name):
        raise Refusal(
            f"{name!r} cannot name a file in {FOLDER}.",
            "A name has up to 200 letters, digits and . _ + -, and starts with a letter, a digit or _.",
            "Give a name such as 000-mpich.",
        )
    file = f"{FOLDER}/{name.removesuffix('.conf')}.conf"
    if os.path.islink(file) or (os.path.exists(file) and not os.path.isfile(file)):
        raise Refusal(f"{file} is not ours to change.", "It is a link or a folder.", "Choose another name.")
    return file


def render(folders: Sequence[str]) -> bytes:
    if not folders:
        raise Refusal("There is no folder to list.", "`paths` is empty.", "Give `paths`, or `state: absent`.")
    for folder in folders:
        problem = f"{escape(folder)!r} cannot be listed for the loader."
        if not os.path.isabs(folder):
            raise Refusal(problem, "It is not an absolute path.", "Start it with /.")
        if _UNWRITABLE.search(folder):
            cause = "ld.so.conf cannot hold #, =, a line break, or white space at the end."
            raise Refusal(problem, cause, "List a link to the folder that has a plainer name.")
        if os.path.exists(folder) and not os.path.isdir(folder):
            raise Refusal(problem, "It is a file.", "List the folder that holds it.")
    unique = dict.fromkeys(folder.rstrip("/") or "/" for folder in folders)
    return b"".join(os.fsencode(folder) + b"\n" for folder in unique)


def content(file: str) -> bytes | None:
    return Path(file).read_bytes() if os.path.exists(file) else None


def require_included(file: str) -> None:
    """A file that ldconfig never reads would be written with success and do nothing."""
    for line in os.fsdecode(content(MAIN) or b"").splitlines():
        words = line.partition("#")[0].split()
        patterns = words[1:] if words[:1] == ["include"] else []
        if any(fnmatch.fnmatchcase(file, os.path.join(os.path.dirname(MAIN), pattern)) for pattern in patterns):
            return
    raise Refusal(
        f"ldconfig would not read {file}.",
        f"No line of {MAIN} includes it.",
        f"Add `include {FOLDER}/*.conf` to {MAIN}.",
    )
