"""The key with which the job user reaches the other hosts.

A key that is to replace another waits beside it until the switch, so that a failed run leaves the cluster working.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from .._base.errors import Refusal
from .._model import receipt
from . import commands


def path(prefix: str) -> str:
    """Each prefix has its own key, and the private half never leaves it."""
    return f"{prefix}/ssh/id_ed25519"


def waiting_path(prefix: str) -> str:
    return f"{prefix}/ssh/next/id_ed25519"


def public_half(prefix: str, user: str) -> str:
    """Empty also for a key that a former job user has read, which has to be replaced."""
    files = (Path(path(prefix)), Path(waiting_path(prefix)))
    return next((_public(file) for file in files if _public(file) and file.owner() == user), "")


def make(prefix: str, user: str) -> str:
    """Returns its public half."""
    retire_waiting(prefix)
    file = Path(waiting_path(prefix) if os.path.lexists(path(prefix)) else path(prefix))
    file.parent.mkdir(exist_ok=True)
    done = commands.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "rankzero", "-f", str(file)])
    if done.returncode:
        raise Refusal("No ssh key could be made.", done.stderr.strip(), f"Check that {prefix} has room.")
    shutil.chown(file, user)
    return _public(file)


def keep(prefix: str) -> None:
    """A waiting key takes the other's place if the cluster now trusts it. The one that loses is kept as retired."""
    waiting = Path(waiting_path(prefix))
    if not waiting.exists():
        return
    is_trusted = _public(waiting) in [member["public_key"] for member in receipt.require(prefix)["members"]]
    retired = retire_waiting(prefix)
    if retired is None or not is_trusted:
        return
    for half in (waiting.name, f"{waiting.name}.pub"):
        current = Path(prefix, "ssh", half)
        with contextlib.suppress(FileNotFoundError):
            os.link(current, retired / f"former-{half}")
        (retired / half).rename(current)


def retire_waiting(prefix: str) -> Path | None:
    """Returns its new folder. Of hosts that share the prefix, only one gets that."""
    folder = os.path.dirname(waiting_path(prefix))
    if not os.path.isdir(folder):
        return None
    retired = tempfile.mkdtemp(prefix="retired-", dir=os.path.dirname(folder))
    try:
        os.rename(folder, retired)
    except FileNotFoundError:
        os.rmdir(retired)
        return None
    os.chmod(retired, 0o700)
    return Path(retired)


def _public(private: Path) -> str:
    public = private.with_suffix(".pub")
    return " ".join(public.read_text().split()[:2]) if private.exists() and public.exists() else ""
