"""The two demos, on two polluted containers."""

from __future__ import annotations

import os
import subprocess
import time

from lab import engine, images, machine
from lab.fleet import COLLECTIONS, Fleet, ansible_environment

_ANNOUNCEMENT = """\
This takes about {minutes} minutes on two cores.
  It installs  ansible-core into .venv{packages}.
  It downloads about {megabytes} MB: a Debian 12 image with Open MPI and protobuf, and MPICH{more}.
  It changes   two containers, and keeps its own files in .lab. Nothing is purged on this machine.
`make clean` removes the containers, their images, .lab and .venv.
"""
_LOOK = 'for name in mpicc mpiexec protoc python; do echo "  $name: $(command -v $name || echo none)"; done'


def announce(quick: bool) -> None:
    packages = " ".join(machine.missing(for_tests=False))
    system = f", and as root these system packages: {packages}" if packages else ""
    more = (
        "" if quick else ";\n               build tools, PyTorch's CPU wheel, and the sources of protobuf and Horovod"
    )
    print(_ANNOUNCEMENT.format(minutes=4 if quick else 20, megabytes=300 if quick else 600, packages=system, more=more))


def run(quick: bool) -> None:
    began = time.monotonic()
    _heading("Starting two hosts, and polluting them")
    image = images.polluted()
    fleet = Fleet("demo").up([image, image], variables={"rankzero_components": []} if quick else {})
    _heading("The conflicts (doctor is expected to find errors)")
    _play(fleet, "doctor", check=False)
    _heading("rankzero.stack.site")
    _play(fleet, "site")
    _look(fleet)
    if quick:
        _heading("rankzero.stack.restore")
        _play(fleet, "restore")
        _look(fleet)
    _heading(f"Done in {(time.monotonic() - began) / 60:.1f} minutes")
    config, inventory, collections = map(os.path.relpath, (fleet.ssh_config, fleet.inventory, COLLECTIONS))
    print(f"Log in:\n  ssh -F {config} node1")
    print(f"Run a playbook:\n  export ANSIBLE_COLLECTIONS_PATH={collections}")
    print(f"  .venv/bin/ansible-playbook -i {inventory} rankzero.stack.{'site' if quick else 'verify'}")


def _heading(text: str) -> None:
    print(f"\n=== {text}", flush=True)


def _look(fleet: Fleet) -> None:
    print(f"What `ssh node2 COMMAND` finds now:\n{fleet.ssh('node2', _LOOK).stdout}", end="")


def _play(fleet: Fleet, playbook: str, check: bool = True) -> None:
    readable = {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false", "ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml"}
    command = ["ansible-playbook", "-i", str(fleet.inventory), f"rankzero.stack.{playbook}"]
    done = subprocess.run(command, env={**ansible_environment(), **readable}, stdin=subprocess.DEVNULL, check=False)
    if check and done.returncode:
        raise engine.LabError(
            f"rankzero.stack.{playbook} failed. The hosts are still up: ssh -F {fleet.ssh_config} node1"
        )
