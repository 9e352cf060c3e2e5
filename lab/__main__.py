"""What the Makefile and Molecule call."""

from __future__ import annotations

import argparse
import shutil
import sys

from lab import demo, engine, images, machine, sanity, scenarios
from lab.fleet import ansible_environment, remove_containers


def clean() -> None:
    if engine.STATE.exists() and engine.works(engine.name()):
        remove_containers(engine.LABEL)
        for network in engine.run("network", "ls", "--quiet", "--filter", f"label={engine.LABEL}").split():
            engine.run("network", "rm", network)
        images.remove_all()
    shutil.rmtree(engine.STATE, ignore_errors=True)


def main() -> None:
    commands = {
        "announce-demo": lambda: demo.announce(quick=False),
        "announce-demo-quick": lambda: demo.announce(quick=True),
        "install-for-demo": lambda: machine.install(for_tests=False),
        "install-for-tests": lambda: machine.install(for_tests=True),
        "venv": machine.make_venv,
        "link": ansible_environment,
        "demo": lambda: demo.run(quick=False),
        "demo-quick": lambda: demo.run(quick=True),
        "molecule-up": scenarios.start,
        "molecule-down": scenarios.stop,
        "sanity": sanity.run,
        "clean": clean,
    }
    parser = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    parser.add_argument("command", choices=commands)
    try:
        commands[parser.parse_args().command]()
    except engine.LabError as error:
        sys.exit(str(error))


main()
