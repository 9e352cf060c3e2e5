"""A run with nothing to change, beside the same of release 0.2.0: MPI alone, on four polluted hosts each."""

from __future__ import annotations

import statistics
from pathlib import Path

from benchmarks.fleet.runs import SITE, play, row
from lab import checkout, images
from lab.fleet import COLLECTIONS, Fleet

_HOSTS = 4


def measure(folder: Path, repeats: int) -> None:
    collections = {Fleet("bench-now"): COLLECTIONS, Fleet("bench-earlier"): checkout.released(folder / "earlier")}
    chosen = {"rankzero_store": str(folder / "store"), "rankzero_components": []}
    try:
        for fleet, path in collections.items():
            play(fleet.up([images.polluted()] * _HOSTS, variables=chosen), SITE, collections=path)
        # In turn, so that both see the same load.
        pairs = [
            [play(fleet, SITE, collections=path).seconds for fleet, path in collections.items()]
            for __ in range(repeats)
        ]
        now, earlier = map(statistics.median, zip(*pairs))
        row("Nothing to change, beside release 0.2.0", f"{now:.1f} s", f"{earlier:.1f} s", f"{now / earlier:.2f}")
    finally:
        for fleet in collections:
            fleet.down()
