"""The key with which the job user reaches the other hosts."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from .. import commands
from ..errors import Refusal


def path(prefix: str) -> str:
    """Each prefix has its own key, and the private half never leaves it."""
    return f"{prefix}/ssh/id_ed25519"


def public_half(prefix: str, user: str) -> str:
    """Empty also for a key that a former job user has read, which has to be replaced."""
    private, public = Path(path(prefix)), Path(f"{path(prefix)}.pub")
    is_usable = private.exists() and public.exists() and private.owner() == user
    return " ".join(public.read_text().split()[:2]) if is_usable else ""


def make(prefix: str, user: str) -> None:
    """The key that it replaces is kept beside it."""
    file = Path(path(prefix))
    file.parent.mkdir(exist_ok=True)
    if former := sorted(file.parent.glob(f"{file.name}*")):
        retired = tempfile.mkdtemp(prefix="retired-", dir=file.parent)
        for half in former:
            shutil.move(str(half), retired)
    done = commands.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "rankzero", "-f", str(file)])
    if done.returncode:
        raise Refusal("No ssh key could be made.", done.stderr.strip(), f"Check that {prefix} has room.")
    shutil.chown(file, user)
