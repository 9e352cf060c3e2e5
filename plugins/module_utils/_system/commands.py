"""Runs programs in a known environment, as root or as a named user."""

from __future__ import annotations

import os
import pwd
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def environment(user: str | None = None) -> dict[str, str]:
    """Nothing of the caller's environment: no foreign PATH or LD_LIBRARY_PATH, and messages in English."""
    account = pwd.getpwnam(user) if user else pwd.getpwuid(os.geteuid())
    names = {"USER": account.pw_name, "LOGNAME": account.pw_name, "HOME": account.pw_dir}
    return {"PATH": SYSTEM_PATH, "LC_ALL": "C.UTF-8", **names}


def as_user(user: str | None) -> dict[str, Any]:
    """Keyword arguments that make `subprocess` drop root's privileges to those of `user`."""
    if user is None or (account := pwd.getpwnam(user)).pw_uid == os.geteuid():
        return {}
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": os.getgrouplist(user, account.pw_gid)}


def run(
    command: Sequence[str],
    *,
    user: str | None = None,
    env: Mapping[str, str] | None = None,
    cwd: str = "/",
    stdin: str = "",
    timeout: float | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run to the end and capture the output, decoded as file names are. `env` adds to `environment(user)`."""
    done = subprocess.run(
        command,
        input=os.fsencode(stdin),
        capture_output=True,
        env={**environment(user), **(env or {})},
        cwd=cwd,
        timeout=timeout,
        check=False,
        **as_user(user),
    )
    return subprocess.CompletedProcess(command, done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))
