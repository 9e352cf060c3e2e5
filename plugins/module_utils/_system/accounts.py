"""The job user's account, whether or not it exists yet."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import re
import shutil
from pathlib import Path

from .._base.errors import Refusal
from .._model.facts import Account
from . import commands

SKELETON = "/etc/skel"
_SOURCED = re.compile(r"(?m)^# >>> rankzero .*\nif \[ -r (/\S+)/env\.sh \]")


def build_user() -> str:
    return pwd.getpwuid(os.geteuid()).pw_name if os.geteuid() else "nobody"


def exists(user: str) -> bool:
    with contextlib.suppress(KeyError):
        return bool(pwd.getpwnam(user))
    return False


def require(user: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(user)
    except (KeyError, ValueError):
        raise Refusal(f"There is no user {user!r}.", "The host has no such account.", "Name one that exists.") from None


def describe(user: str, may_create: bool, edits_shells: bool) -> Account:
    if not exists(user):
        return _describe_new(user, may_create)
    account = pwd.getpwnam(user)
    home, shell = account.pw_dir, os.path.basename(account.pw_shell)
    if not os.path.isdir(home):
        raise Refusal(f"{user} has no home folder.", f"{home} does not exist.", "Create it, or name another user.")
    if edits_shells and shell not in ("bash", "zsh"):
        raise Refusal(
            f"The shell of {user} is {account.pw_shell}.",
            "Remote ranks get the stack from a start-up file, which the collection writes for bash and zsh only.",
            f"Run `chsh -s /bin/bash {user}`, name another rankzero_user, or set rankzero_activation to module.",
        )
    return {"name": user, "uid": account.pw_uid, "home": home, "shell": shell, "profile": _profile(home)}


def has_sudo(user: str) -> bool:
    """Whether sudo lets it run anything at all. Only root asks: sudo reports anyone else who does."""
    sudo = shutil.which("sudo", path=commands.SYSTEM_PATH)
    if sudo is None or os.geteuid() or not exists(user):
        return False
    return "may run" in commands.run([sudo, "--list", "--other-user", user]).stdout


def stacks_in_shells(home: str) -> list[str]:
    """The prefixes that our blocks in the user's start-up files source. Root and the user keep separate journals."""
    found = []
    for file in (Path(home, name) for name in (".bashrc", ".zshenv")):
        with contextlib.suppress(OSError):  # a file server may distrust root
            found += _SOURCED.findall(os.fsdecode(file.read_bytes())) if file.is_file() else []
    return sorted(set(found))


def _describe_new(user: str, may_create: bool) -> Account:
    if not may_create:
        cause = "rankzero_user names no account here, and rankzero_manage_user is off."
        raise Refusal(f"There is no user {user!r}.", cause, "Create the user, or name another.")
    if not re.fullmatch(r"[a-z_][a-z0-9_-]{0,31}", user) or user in (group.gr_name for group in grp.getgrall()):
        cause = "A new name has at most 32 small letters, digits, _ and -, and is no group's name."
        raise Refusal(f"The user {user!r} cannot be created.", cause, "Choose another rankzero_user.")
    home = f"/home/{user}"
    return {
        "name": user,
        "uid": None,
        "home": home,
        "shell": "bash",
        "profile": _profile(home if os.path.isdir(home) else SKELETON),
        "home_owner": os.stat(home).st_uid if os.path.isdir(home) else None,
        "taken_uids": sorted({each.pw_uid for each in pwd.getpwall()}),
        "taken_gids": sorted({each.gr_gid for each in grp.getgrall()}),
    }


def _profile(home: str) -> str:
    return next((name for name in (".bash_profile", ".bash_login") if os.path.exists(f"{home}/{name}")), ".profile")
