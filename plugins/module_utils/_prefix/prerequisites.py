"""Prepares a host for the stack: the distribution's packages, the job user, the prefix and an ssh key."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from .._journal import preparation
from .._journal.job_user import Account
from .._journal.package_archive import as_source
from .._model.host_plan import Prerequisites
from .._system import accounts, ssh_key


def is_prepared(wanted: Prerequisites) -> bool:
    has_prefix = not wanted["prefix"] or os.path.isdir(f"{wanted['prefix']}/pkgs")
    has_packages = not preparation.missing_packages(wanted["packages"])
    return has_prefix and accounts.exists(wanted["user"]) and has_packages and not needs_key(wanted)


def prepare(wanted: Prerequisites, archives: Mapping[str, str]) -> bool:
    """`archives` has the file to take the distribution's packages from, if any, and its SHA-256."""
    prefix, is_new = wanted["prefix"], wanted["new_account"] and not accounts.exists(wanted["user"])
    with contextlib.ExitStack() as stack:
        changed = preparation.prepare(
            wanted["packages"],
            trees=[prefix] if prefix else [],
            accounts=[Account(**wanted["new_account"])] if is_new else [],
            source=[word for each in archives.items() for word in stack.enter_context(as_source(*each))],
            name="image" if wanted["is_image"] else "",
            stack=prefix,
        )
    if prefix:
        Path(prefix, "pkgs").mkdir(exist_ok=True)
    return changed


def needs_key(wanted: Prerequisites) -> bool:
    if wanted["key"] == "kept":
        return not ssh_key.public_half(wanted["prefix"], wanted["user"])
    return wanted["key"] == "rotated"
