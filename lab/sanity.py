"""Runs `ansible-test sanity` on a copy of the tracked files, at the path where it wants a collection."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from lab import checkout, engine

# ansible-test takes the script that installs its pip from this cache, if it is there. Ours needs only pip's index.
_CACHED = ".ansible/test/cache/get_pip_{version}.py"
_GET_PIP = """\
import subprocess, sys
subprocess.check_call([{python!r}, "-m", "pip", "--python", sys.executable, "install", "--quiet", "pip=={version}"])
"""


def run() -> None:
    home = engine.STATE / "sanity"
    setup = metadata.distribution("ansible-core").locate_file("ansible_test/_internal/python_requirements.py")
    for version in re.findall(r"pip=.([\d.]+)", Path(str(setup)).read_text()):
        (script := home / _CACHED.format(version=version.replace(".", "_"))).parent.mkdir(parents=True, exist_ok=True)
        script.write_text(_GET_PIP.format(python=sys.executable, version=version))
    with tempfile.TemporaryDirectory() as folder:
        copy = checkout.copy(Path(folder, "ansible_collections/rankzero/stack"))
        command = ["ansible-test", "sanity", "--local", "--python", "{}.{}".format(*sys.version_info)]
        if subprocess.call(command, cwd=copy, env={**os.environ, "HOME": str(home)}):
            raise engine.LabError("ansible-test sanity failed.")
