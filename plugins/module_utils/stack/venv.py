"""The stack's Python environment, made offline at its final path.

It is made in two steps, because the extensions that go into it are compiled against it.
"""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import commands, digests
from ..build.job import build_user
from ..errors import Refusal
from ..logs.diagnosis import diagnose_text
from . import trees

_FILLED = ".rankzero-filled"
# Only these are watched for damage, so that users can upgrade other packages by hand.
_WATCHED = ("torch", "horovod", "torch_mpi", "torchvision", "mpi4py")


def awaits_extensions(tree: str) -> bool:
    return os.path.exists(f"{tree}/{_FILLED}")


def create(tree: str, interpreter: str, wheels: Mapping[str, str]) -> None:
    """`wheels` maps files, pip among them, to their SHA-256."""
    for wheel, sha256 in wheels.items():
        digests.check_arrival(wheel, sha256)
    if trees.is_sealed(tree):
        trees.set_aside(tree)
    shutil.rmtree(tree, ignore_errors=True)  # what an interrupted run left
    _run("Creating the Python environment", [interpreter, "-I", "-m", "venv", "--without-pip", tree])
    _hide_from_ansible(Path(tree, "bin"))
    pip = next(wheel for wheel in wheels if os.path.basename(wheel).startswith("pip-"))
    _install(tree, [f"{pip}/pip"], list(wheels))
    Path(tree, _FILLED).touch()


def finish(tree: str, extensions: Sequence[str], imports: Sequence[str], environment: Mapping[str, str]) -> bool:
    """Add the wheels in the folders `extensions`, and seal the environment if it can import `imports`."""
    if not trees.damage(tree):
        return False
    if wheels := [wheel for folder in extensions for wheel in glob.glob(f"{folder}/*.whl")]:
        _install(tree, ["-m", "pip"], wheels)
    python = f"{tree}/bin/python"
    # Users cannot write here, so Python could never cache its compiled files. Some packages ship files for other
    # versions of Python, so failures are expected.
    commands.run([python, "-I", "-m", "compileall", "-qq", "-j0", "-x", "/(tests|testing/_internal)/", f"{tree}/lib"])
    names = ", ".join(imports)
    _run(f"Importing {names}", [python, "-I", "-c", f"import {names}"], environment, build_user())
    native = [file for name in _WATCHED for file in Path(tree).glob(f"lib/*/site-packages/{name}/**/*.so*")]
    trees.seal(tree, [Path(python), Path(tree, "pyvenv.cfg"), *native])
    Path(tree, _FILLED).unlink()
    return True


def _hide_from_ansible(folder: Path) -> None:
    """Ansible takes the first `python3.N` in PATH; ours lacks the distribution's modules and goes at restore."""
    interpreter = (folder / "python").resolve()
    for link in folder.glob("python*"):
        link.unlink()
    for name in ("python", "python3"):
        (folder / name).symlink_to(interpreter)


def _install(tree: str, pip: Sequence[str], wheels: Sequence[str]) -> None:
    options = ["--isolated", "install", "--no-index", "--no-deps", "--no-compile", "--no-cache-dir"]
    _run("Installing wheels", [f"{tree}/bin/python", "-I", *pip, *options, "--force-reinstall", *wheels])


def _run(step: str, command: Sequence[str], environment: Mapping[str, str] = {}, user: str | None = None) -> None:
    done = commands.run(command, user=user, env={**environment, "PIP_CONFIG_FILE": os.devnull})
    if done.returncode:
        output = f"{done.stdout}{done.stderr}\nexit status {done.returncode}"
        found = diagnose_text(output)
        raise Refusal(f"{step} failed. The active stack is unchanged.", found.evidence or output[-2000:], found.remedy)
