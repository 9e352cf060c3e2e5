"""Prepares a host for the stack: the distribution's packages, the job user, the prefix and an ssh key."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._journal import preparation
from .._journal.job_user import Account
from .._journal.package_archive import as_source
from .._system import accounts, ssh_key


@dataclass(frozen=True)
class Prerequisites:
    prefix: str  # empty if another host writes it
    user: str
    new_account: Mapping[str, Any]
    packages: Sequence[str]
    key: str  # none, kept or rotated
    is_image: bool

    def is_prepared(self) -> bool:
        has_prefix = not self.prefix or os.path.isdir(f"{self.prefix}/pkgs")
        ready = has_prefix and accounts.exists(self.user) and not preparation.missing_packages(self.packages)
        return ready and not self.needs_key()

    def prepare(self, archives: Mapping[str, str]) -> bool:
        """`archives` has the file to take the distribution's packages from, if any, and its SHA-256."""
        account = [Account(**self.new_account)] if self.new_account and not accounts.exists(self.user) else []
        with contextlib.ExitStack() as stack:
            source = [word for each in archives.items() for word in stack.enter_context(as_source(*each))]
            trees, name = [self.prefix] if self.prefix else [], "image" if self.is_image else ""
            changed = preparation.prepare(self.packages, trees, account, source, name, stack=self.prefix)
        if self.prefix:
            Path(self.prefix, "pkgs").mkdir(exist_ok=True)
        return changed

    def needs_key(self) -> bool:
        return self.key == "rotated" or (self.key == "kept" and not ssh_key.public_half(self.prefix, self.user))
