"""Checks the packages of a Python environment against pip's own record of them.

That record follows a package which was upgraded by hand, where the environment's seal would call it damaged.
"""

from __future__ import annotations

import base64
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._base import digests
from .._packages import pip
from . import trees


def damage(environment: str) -> list[str]:
    """As sentences."""
    recorded = defaultdict(set)  # two packages may bring the same file, and the later one wins
    for record in sorted(Path(environment).glob("lib/*/site-packages/*.dist-info/RECORD")):
        listed = pip.listed(record.read_bytes().replace(b"\0", b"").splitlines())
        if not any(listed.values()):
            return [trees.as_damage(str(record))]
        for name, digest in listed.items():
            if digest.startswith("sha256=") and not name.endswith(".pyc"):
                recorded[os.path.normpath(record.parent.parent / name)].add(digest.removeprefix("sha256=").rstrip("="))
    with ThreadPoolExecutor() as pool:
        now = dict(zip(recorded, pool.map(_spellings, recorded)))
    return [trees.as_damage(file) for file in recorded if recorded[file].isdisjoint(now[file])]


def _spellings(file: str) -> set[str]:
    """Of its SHA-256. The standard asks for base64, and some wheels have hexadecimal digits."""
    if not os.path.isfile(file):
        return set()
    digest = digests.of_file(file)
    return {digest, base64.urlsafe_b64encode(bytes.fromhex(digest)).decode().rstrip("=")}
