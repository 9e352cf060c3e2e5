"""Everything that the plan needs to know about a host, in one call that changes nothing."""

from __future__ import annotations

import glob
import os
import platform
import pwd
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import commands, digests
from ..build import job
from ..errors import Refusal
from ..journal import preparation, store
from ..loader import cache
from ..paths import escape
from ..scan.copies import find_copies
from ..stack import receipt, trees
from . import disks, network, platforms

_FAMILIES = ("libmpi", "libproto")
_CPU_FEATURES = ("avx", "f16c", "fma")


def gather(prefix: str, user: str, connecting_user: str, interface: str, named_paths: Sequence[str]) -> dict[str, Any]:
    release, arch = _release(), platform.machine()
    distribution = platforms.find(release, arch)
    account = _account(user)
    disks.check_prefix(prefix)
    name, address = network.address(interface)
    places = {
        "prefix": prefix,
        "builds": job.BUILDS,
        "quarantine": store.FOLDER,
        "system": "/usr",
        "transfers": pwd.getpwnam(connecting_user).pw_dir,
    }
    return {
        "platform": {
            "release": release,
            "arch": arch,
            "glibc": platform.libc_ver()[1],
            "gcc": _gcc() or distribution.gcc,
            "cpu": sorted(set(_CPU_FEATURES) & set(Path("/proc/cpuinfo").read_text().split())),
            "gpu": bool(_gpus()),
        },
        "slots": _gpus() or len(os.sched_getaffinity(0)),
        "account": account,
        "interface": name,
        "address": address,
        "sshd": network.ssh_server(),
        "room": {place: disks.room(path) for place, path in places.items()},
        "missing_packages": preparation.missing_packages(platforms.every_package_name(distribution)),
        "system_bashrc": next((file for file in ("/etc/bash.bashrc", "/etc/bashrc") if os.path.exists(file)), ""),
        "receipt": receipt.read(prefix),
        "receipt_sha256": digests.of_file(receipt.path(prefix)) if os.path.exists(receipt.path(prefix)) else "",
        "installed": [tree for tree in glob.glob(f"{prefix}/pkgs/*") if not trees.damage(tree)],
        "interrupted": preparation.pending(),
        "building": job.known(),
        "cached": {
            escape(os.path.realpath(entry.path)): entry.soname
            for entry in cache.entries()
            if entry.soname.startswith(_FAMILIES)
        },
        "scan": find_copies(user, prefix, named_paths).to_dict(),
    }


def _release() -> str:
    fields = dict(re.findall(r"""(?m)^(\w+)=["']?([^"'\n]*)""", Path("/etc/os-release").read_text()))
    return f"{fields.get('ID', 'linux')} {fields.get('VERSION_ID', '')}"


def _gcc() -> str:
    gcc = shutil.which("gcc", path=commands.SYSTEM_PATH)
    return commands.run([gcc, "-dumpversion"]).stdout.strip().partition(".")[0] if gcc else ""


def _gpus() -> int:
    return len(glob.glob("/dev/nvidia[0-9]*"))


def _account(user: str) -> dict[str, str]:
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        raise Refusal(
            f"There is no user {user!r}.", "rankzero_user names no account here.", "Create the user, or name another."
        ) from None
    home, shell = account.pw_dir, os.path.basename(account.pw_shell)
    if not os.path.isdir(home):
        raise Refusal(f"{user} has no home folder.", f"{home} does not exist.", "Create it, or name another user.")
    if shell not in ("bash", "zsh"):
        raise Refusal(
            f"The shell of {user} is {account.pw_shell}.",
            "Remote ranks get the stack from a start-up file, which the collection writes for bash and zsh only.",
            f"Run `chsh -s /bin/bash {user}`, or set rankzero_user to another account.",
        )
    own_profiles = (name for name in (".bash_profile", ".bash_login") if os.path.exists(f"{home}/{name}"))
    return {"name": user, "home": home, "shell": shell, "profile": next(own_profiles, ".profile")}
