"""The container engine, and the names that mark what this checkout made."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
STATE = CHECKOUT / ".lab"
TAG = "rankzero-" + hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:8]
LABEL = f"rankzero.checkout={TAG}"

# crun refuses hybrid cgroups, and podman's default ulimits exceed what some machines grant.
_PODMAN_SETTINGS = """\
[engine]
runtime = "runc"
[containers]
default_ulimits = ["nofile=1024:4096", "nproc=4096:4096"]
"""


class LabError(Exception):
    """A step failed; the message is for the person at the terminal."""


def works(program: str) -> bool:
    """Whether the engine is installed and answers; a Docker client alone does not."""
    if shutil.which(program) is None:
        return False
    return subprocess.run([program, "info"], capture_output=True, check=False).returncode == 0


@functools.cache
def name() -> str:
    """RANKZERO_ENGINE, else podman, else a Docker engine that answers."""
    if chosen := os.environ.get("RANKZERO_ENGINE"):
        return chosen
    return "docker" if shutil.which("podman") is None and works("docker") else "podman"


@functools.cache
def environment() -> dict[str, str]:
    if name() != "podman" or shutil.which("runc") is None:
        return dict(os.environ)
    settings = STATE / "containers.conf"
    if not settings.exists():
        STATE.mkdir(exist_ok=True)
        settings.write_text(_PODMAN_SETTINGS)
    return {"CONTAINERS_CONF": str(settings), **os.environ}


def attempt(*arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([name(), *arguments], input=stdin, capture_output=True, env=environment(), check=False)


def run(*arguments: str, stdin: bytes = b"") -> str:
    done = attempt(*arguments, stdin=stdin)
    if done.returncode:
        output = os.fsdecode(done.stdout + done.stderr)[-3000:]
        raise LabError(f"{name()} {' '.join(arguments)[:200]} failed:\n{output}")
    return os.fsdecode(done.stdout).strip()
