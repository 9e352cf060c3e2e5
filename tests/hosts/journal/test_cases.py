"""Runs each function of cases/ as root in a container of its own, without a network.

The cases change the machine that they run on, so their files are not named test_*.py, and kit.py refuses to load
anywhere but in these containers.
"""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lab import engine, images
from tests.hosts.software import find_micromamba

TOOLS = """
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install --yes --no-install-recommends python3-pytest python3-venv rpm dnf createrepo-c locales
localedef --inputfile de_DE --charmap ISO-8859-1 de_DE
useradd --create-home other
rm -r /etc/apt/sources.list /var/lib/apt/lists/* /var/cache/apt/*
touch /disposable-host
"""


def cases():
    for file in sorted(Path(__file__).with_name("cases").glob("*.py")):
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                is_long = "pytest.mark.long" in map(ast.unparse, node.decorator_list)
                yield pytest.param(
                    file, node.name, id=f"{file.stem}-{node.name[5:]}", marks=[pytest.mark.long] * is_long
                )


@pytest.fixture(scope="module")
def software(tmp_path_factory):
    """A conda environment from conda-forge, the tool that made it, and a wheel from PyPI."""
    folder = tmp_path_factory.mktemp("software")
    shutil.copy(find_micromamba(), folder)
    create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix", folder / "conda"]
    subprocess.run([*create, "libprotobuf"], check=True)
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    subprocess.run(
        [*download, "--python-version", "3.11", "--dest", folder, "mpich==5.0.2", "mpi4py==4.1.2"], check=True
    )
    return folder


@pytest.mark.parametrize(("file", "name"), list(cases()))
def test_case(file, name, request):
    mounts = {engine.CHECKOUT / part: f"/src/{part}" for part in ("plugins", "tests", "pyproject.toml")}
    if file.stem == "environments":
        mounts[request.getfixturevalue("software")] = "/software"
    done = engine.attempt(
        *("run", "--rm", "--label", engine.LABEL, "--network", "none", "--cap-add", "SYS_PTRACE", "--workdir", "/src"),
        *(f"--volume={source}:{target}:ro" for source, target in mounts.items()),
        *("--tmpfs", "/mnt/elsewhere:exec,mode=755", "--tmpfs", "/mnt/small:size=4m,mode=755"),
        *("--env", "PYTHONDONTWRITEBYTECODE=1"),
        images.derived("journal", images.base("bookworm"), TOOLS),
        *("python3", "-m", "pytest", "-xqs", "--tb=short", "--noconftest", "-p", "no:cacheprovider"),
        f"{file.relative_to(engine.CHECKOUT)}::{name}",
    )
    print(os.fsdecode(done.stdout + done.stderr).encode(errors="backslashreplace").decode())
    assert done.returncode == 0
