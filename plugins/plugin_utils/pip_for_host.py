"""Run as `python pip_for_host.py MARKERS_JSON ARGUMENT...`: pip, with another machine's environment markers.

`pip download --platform` picks the host's wheels, but still decides dependencies for the machine that it runs on.
From a Mac, PyTorch would arrive without its Linux-only dependencies.
"""

from __future__ import annotations

import importlib
import json
import runpy
import sys

if __name__ == "__main__":
    markers = importlib.import_module("pip._vendor.packaging.markers")
    environment = {**markers.default_environment(), **json.loads(sys.argv.pop(1))}
    vars(markers)["default_environment"] = environment.copy
    runpy.run_module("pip", run_name="__main__")
