"""Prepares a host for the stack: the distribution's packages, the prefix and the job user's ssh key."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from .. import commands
from ..errors import Refusal
from ..journal import preparation


def key_file(prefix: str) -> str:
    """Each host has its own key, and the private half never leaves it."""
    return f"{prefix}/ssh/id_ed25519"


def public_key(prefix: str) -> str:
    file = Path(f"{key_file(prefix)}.pub")
    return " ".join(file.read_text().split()[:2]) if file.exists() else ""


def is_prepared(prefix: str, user: str, packages: Sequence[str]) -> bool:
    return not preparation.missing_packages(packages) and _has_key(prefix, user)


def prepare(prefix: str, user: str, packages: Sequence[str]) -> bool:
    changed = preparation.prepare(packages, [prefix])
    if _has_key(prefix, user):
        return changed
    for folder in ("pkgs", "ssh"):
        Path(prefix, folder).mkdir(exist_ok=True)
    # "y" replaces a key that is half written, or that a former job user has read.
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "rankzero", "-f", key_file(prefix)]
    if (done := commands.run(command, stdin="y\n")).returncode:
        raise Refusal("No ssh key could be made.", done.stderr.strip(), f"Check that {prefix} has room.")
    shutil.chown(key_file(prefix), user)
    return True


def _has_key(prefix: str, user: str) -> bool:
    return bool(public_key(prefix)) and os.path.exists(key_file(prefix)) and Path(key_file(prefix)).owner() == user
