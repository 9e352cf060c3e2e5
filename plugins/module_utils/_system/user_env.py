"""Describes the user's own virtual or conda environment. Its Python is theirs, so it never runs as root for them."""

from __future__ import annotations

import json
import os
from pathlib import Path

from .._base.errors import Refusal
from .._base.paths import within
from .._base.phrases import one_line
from .._model.facts import UserEnv
from . import commands

_REMEDY = "Set rankzero_python_env to the folder of a virtual or conda environment that is on every host."
_DESCRIBE = r"""
import hashlib, json, os, platform, re, site, sys, sysconfig
from importlib import metadata

ours = os.path.join(sys.argv[1], "")
sites = [each for each in site.getsitepackages() if each in sys.path]
packages, cuda = {}, ""
for each in metadata.distributions(path=[path for path in sys.path if not path.startswith(ours)]):
    name = re.sub(r"[-_.]+", "_", each.metadata.get("Name") or "").lower()
    if name and name not in packages:
        files = each.read_text("RECORD") or ""
        native = "".join(sorted(line for line in files.splitlines() if ".so" in line))
        digest = hashlib.sha256((each.version + native).encode()).hexdigest()
        # mpi4py's own wheels hold an extension for each MPI.
        is_tied = name == "mpi4py" and ".mpich." not in files
        packages[name] = {"version": each.version, "sha256": digest, "is_tied": is_tied}
        if name == "torch" and os.path.exists(each.locate_file("torch/version.py")):
            with open(each.locate_file("torch/version.py")) as file:
                cuda = "".join(re.findall(r"(?m)^cuda\b.*= *.(\d+\.\d+)", file.read()))
print("\n" + json.dumps({
    "python": ".".join(platform.python_version_tuple()[:2]),
    "sites": sites,
    "site": sysconfig.get_path("purelib"),
    "has_headers": os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")),
    "packages": packages,
    "cuda": cuda,
}))
"""


def describe(path: str, user: str, prefix: str) -> UserEnv:
    """Empty if `path` is. What the stack in `prefix` has added is left out."""
    if not path:
        return {}
    if not any(Path(path, sign).exists() for sign in ("pyvenv.cfg", "conda-meta")):
        cause = "It has neither pyvenv.cfg nor conda-meta." if os.path.isdir(path) else "There is no such folder."
        raise Refusal(f"{path} is no Python environment.", cause, _REMEDY)
    interpreter = f"{path}/bin/python"
    done = commands.run(["timeout", "60", interpreter, "-I", "-B", "-c", _DESCRIBE, prefix], user=user)
    if done.returncode:
        cause = one_line(done.stderr, 400) or "It did not answer within a minute."
        raise Refusal(f"{user} cannot run {interpreter}.", cause, f"It has to be Python 3.9 or later. {_REMEDY}")
    found: UserEnv = json.loads(done.stdout.splitlines()[-1])
    if within(os.path.realpath(interpreter), os.path.realpath(prefix)):
        cause = "It was made from the stack's own Python, which restore takes away."
        raise Refusal(f"{path} cannot be used.", cause, "Make it from a Python outside the stack.")
    if not os.access(found["site"], os.W_OK):
        cause = f"{found['site']} cannot be written, and the stack adds one file there."
        raise Refusal(f"{path} cannot be used.", cause, "Use an environment of your own, or a copy of this one.")
    return {**found, "path": path, "interpreter": interpreter}
