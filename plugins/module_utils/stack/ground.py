"""Prepares a host for the stack: the distribution's packages, the job user, the prefix and an ssh key."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import commands
from ..errors import Refusal
from ..host import accounts
from ..host.package_archive import as_source
from ..journal import preparation
from ..journal.accounts import Account


def key_file(prefix: str) -> str:
    """Each prefix has its own key, and the private half never leaves it."""
    return f"{prefix}/ssh/id_ed25519"


def public_key(prefix: str, user: str) -> str:
    """Empty also for a key that a former job user has read, which has to be replaced."""
    private, public = Path(key_file(prefix)), Path(f"{key_file(prefix)}.pub")
    is_usable = private.exists() and public.exists() and private.owner() == user
    return " ".join(public.read_text().split()[:2]) if is_usable else ""


@dataclass(frozen=True)
class Ground:
    prefix: str  # empty if another host writes it
    user: str
    new_account: Mapping[str, Any]
    packages: Sequence[str]
    key: str  # none, kept or rotated
    is_image: bool

    def is_prepared(self) -> bool:
        has_prefix = not self.prefix or os.path.isdir(f"{self.prefix}/pkgs")
        ready = has_prefix and accounts.exists(self.user) and not preparation.missing_packages(self.packages)
        return ready and not self._needs_key()

    def prepare(self, archives: Mapping[str, str]) -> bool:
        """`archives` has the file to take the distribution's packages from, if any, and its SHA-256."""
        account = [Account(**self.new_account)] if self.new_account and not accounts.exists(self.user) else []
        with contextlib.ExitStack() as stack:
            source = [word for each in archives.items() for word in stack.enter_context(as_source(*each))]
            trees = [self.prefix] if self.prefix else []
            changed = preparation.prepare(self.packages, trees, account, source, "image" if self.is_image else "")
        if self.prefix:
            Path(self.prefix, "pkgs").mkdir(exist_ok=True)
        if not self._needs_key():
            return changed
        self._make_key()
        return True

    def _needs_key(self) -> bool:
        return self.key == "rotated" or (self.key == "kept" and not public_key(self.prefix, self.user))

    def _make_key(self) -> None:
        file = Path(key_file(self.prefix))
        file.parent.mkdir(exist_ok=True)
        if former := sorted(file.parent.glob(f"{file.name}*")):
            retired = tempfile.mkdtemp(prefix="retired-", dir=file.parent)
            for half in former:
                shutil.move(str(half), retired)
        done = commands.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "rankzero", "-f", str(file)])
        if done.returncode:
            raise Refusal("No ssh key could be made.", done.stderr.strip(), f"Check that {self.prefix} has room.")
        shutil.chown(file, self.user)
