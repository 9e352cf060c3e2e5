"""Downloads with the controller's pip and its configuration, for a host's platform."""

from __future__ import annotations

import importlib.util
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..module_utils.errors import Refusal


@dataclass(frozen=True)
class Target:
    arch: str
    glibc: str
    python: str  # such as 3.11


def download_wheels(target: Target, arguments: Sequence[str], folder: Path) -> None:
    newest = int(target.glibc.split(".")[1])
    tags = [*(f"manylinux_2_{minor}" for minor in range(newest, 16, -1)), "manylinux2014", "manylinux1", "linux"]
    options = ["--only-binary=:all:", "--implementation=cp", f"--python-version={target.python}"]
    markers = {
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": target.arch,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "python_version": target.python,
        "python_full_version": f"{target.python}.0",
    }
    _download([*options, *(f"--platform={tag}_{target.arch}" for tag in tags), *arguments], folder, markers)


def download_source(requirement: str, sha256: str, folder: Path) -> None:
    """pip runs a source archive's setup.py to name it, so pip itself has to check the digest first."""
    listed = folder / "requirements.txt"
    listed.write_text(f"{requirement} --hash=sha256:{sha256}\n")
    _download(["--no-deps", f"--no-binary={requirement.partition('=')[0]}", "-r", str(listed)], folder, {})


def _download(arguments: Sequence[str], folder: Path, markers: dict[str, str]) -> None:
    if importlib.util.find_spec("pip") is None:
        remedy = "Install pip into the Python environment that Ansible runs in."
        raise Refusal("Nothing can be downloaded.", f"{sys.executable} has no pip.", remedy, "localhost")
    # -P keeps this folder, and this file's name, off the script's module path.
    pip = [sys.executable, "-P", str(Path(__file__).with_name("pip_for_host.py")), json.dumps(markers)]
    options = ["download", "--quiet", "--no-input", "--disable-pip-version-check", f"--dest={folder}"]
    done = subprocess.run([*pip, *options, *arguments], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if line.startswith("ERROR")] or [done.stderr[-600:]]
        raise Refusal(
            "pip could not download what the stack needs.",
            " ".join(line[:400] for line in errors),
            "Check the versions that you set, and that `pip download` works on the controller.",
        )
