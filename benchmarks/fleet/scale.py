"""MPI alone on ever more hosts, with a warm store and the compilers installed. The smallest fleet is the baseline."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from benchmarks.fleet.runs import SITE, play, row
from lab import images
from lab.fleet import Fleet

_COMPILERS = "apt-get update; apt-get install --yes --no-install-recommends gcc g++ libc6-dev; apt-get clean"


def measure(store: Path, sizes: Sequence[int]) -> None:
    image, fleet = images.derived("compilers", images.base(), _COMPILERS), Fleet("bench-scale")
    chosen = {"rankzero_store": str(store), "rankzero_components": []}
    try:
        play(fleet.up([image], variables=chosen), SITE)
        row("Hosts", "First run, per host", "Nothing to change, per host", "Controller memory, per host", "In all")
        row(*["---"] * 5)
        smallest: list[float] = []
        for size in sizes:
            fleet.up([image] * size, variables=chosen)
            first, second = play(fleet, SITE), play(fleet, SITE)
            megabytes = max(first.megabytes, second.megabytes)
            figures = [first.seconds / size, second.seconds / size, megabytes / size]
            smallest = smallest or figures
            units = ("s", "s", "MB")
            cells = (f"{own:.2f} {unit} ({own / base:.2f})" for own, base, unit in zip(figures, smallest, units))
            row(size, *cells, f"{megabytes:.0f} MB")
        print(
            f"\nSteps on {sizes[-1]} hosts:",
            *(f"{each['name']}: {each['seconds']}" for each in first.report["steps"]),
            sep="\n",
        )
    finally:
        fleet.down()
