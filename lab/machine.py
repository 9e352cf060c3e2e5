"""The system packages that the demo and the tests need on this machine."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
import venv

from lab import engine

# A program -> the packages that bring it, with apt and with dnf.
_ENGINE = {"podman": ("podman runc netavark iptables uidmap slirp4netns catatonit", "podman")}
_DEMO = {"ssh": ("openssh-client", "openssh-clients"), "mmdebstrap": ("mmdebstrap debian-archive-keyring", "")}
_TESTS = {
    "g++": ("g++", "gcc-c++"),
    "cmake": ("cmake", "cmake"),
    "git": ("git", "git"),
    "shellcheck": ("shellcheck", "ShellCheck"),  # without it, ansible-test sanity skips the scripts
    "/usr/sbin/ip": ("iproute2", "iproute"),
    "/usr/sbin/nginx": ("nginx-light", "nginx"),
}


def missing(for_tests: bool) -> list[str]:
    wanted = {**({} if engine.name() == "docker" else _ENGINE), **_DEMO, **(_TESTS if for_tests else {})}
    column = 0 if shutil.which("apt-get") else 1
    absent = (names[column] for program, names in wanted.items() if not shutil.which(program))
    return [*_for_venv(), *(name for names in absent for name in names.split())]


def make_venv() -> None:
    _install(_for_venv())
    venv.create(engine.CHECKOUT / ".venv", symlinks=True, with_pip=True)


def install(for_tests: bool) -> None:
    _install(missing(for_tests))


def _for_venv() -> list[str]:
    """Debian and Ubuntu package a part of the venv module separately."""
    return [] if importlib.util.find_spec("ensurepip") else [f"python3.{sys.version_info.minor}-venv"]


def _install(packages: list[str]) -> None:
    if not packages:
        return
    as_root = ["sudo"] if os.geteuid() else []
    if shutil.which("apt-get"):
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        steps = [[*apt, "update"], [*apt, "install", "--yes", *packages]]
    elif shutil.which("dnf"):
        steps = [[*as_root, "dnf", "install", "--assumeyes", "--quiet", *packages]]
    else:
        raise engine.LabError(f"Install these with your package manager, and run this again: {' '.join(packages)}")
    for step in steps:
        if subprocess.run(step, stdout=subprocess.DEVNULL, check=False).returncode:
            raise engine.LabError(f"{' '.join(step)} failed. Install those packages, and run this again.")
