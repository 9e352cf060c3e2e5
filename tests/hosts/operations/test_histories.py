"""Seeded histories of what operators and users do to a fleet; history.py has the steps and what has to hold."""

import random

import pytest

from tests.hosts.operations import workplace
from tests.hosts.operations.history import History

SHORT = [(1, 6)]
LONG = [pytest.param(seed, 25, marks=pytest.mark.long) for seed in range(101, 109)]


@pytest.mark.parametrize(("seed", "steps"), [*SHORT, *LONG])
def test_history(fleet_of, seed, steps):
    fleet = workplace.start(fleet_of, "stray", "packaged", None)
    try:
        History(fleet, random.Random(seed)).run(steps)
    finally:
        fleet.down()
