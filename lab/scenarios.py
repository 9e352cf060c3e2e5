"""The hosts of the Molecule scenarios."""

from __future__ import annotations

import os
import shutil

from lab import engine, images
from lab.fleet import Fleet

STORE = engine.STATE / "molecule-store"  # of the two scenarios that need protobuf and Horovod
_WITH_PYTHON = {"rankzero_store": str(STORE), "rankzero_python_requirements": ["accelerate"]}


def fleet() -> Fleet:
    """That of the scenario which Molecule is running."""
    return Fleet(f"molecule-{_scenario()}")


def start() -> None:
    image = images.polluted()
    if _scenario() == "default":
        shutil.rmtree(STORE, ignore_errors=True)  # so that it always compiles
        fleet().up([image] * 2, variables=_WITH_PYTHON)
    elif _scenario() == "roles":
        fleet().up([image], variables={**_WITH_PYTHON, "rankzero_slots": 2})
    elif _scenario() == "members":
        fleet().up([image] * 3, variables={"rankzero_slots": 1}, group="trainers")
    else:
        fleet().up([image] * 2)


def stop() -> None:
    fleet().down()


def _scenario() -> str:
    return os.environ["MOLECULE_SCENARIO_NAME"]
