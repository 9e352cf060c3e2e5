"""Times site on container fleets, each case beside its baseline. Run it on an idle machine."""

from __future__ import annotations

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.fleet import earlier, scale, stack
from lab import engine

parser = argparse.ArgumentParser(prog="python -m benchmarks.fleet", description=__doc__)
parser.add_argument("--only", choices=("stack", "scale", "earlier"))
parser.add_argument("--sizes", type=int, nargs="+", default=[4, 16, 64])
parser.add_argument("--repeats", type=int, default=3, help="of the run that changes nothing")
arguments = parser.parse_args()
print(f"The controller and all hosts share {len(os.sched_getaffinity(0))} cores. Load: {os.getloadavg()[0]:.1f}\n")
with tempfile.TemporaryDirectory(dir=engine.STATE) as folder:
    if arguments.only in (None, "stack"):
        stack.measure(Path(folder), arguments.repeats)
    if arguments.only in (None, "scale"):
        scale.measure(Path(folder), arguments.sizes)
    if arguments.only in (None, "earlier"):
        earlier.measure(Path(folder), arguments.repeats)
