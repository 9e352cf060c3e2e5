"""`pip download`, for another machine. Its input is JSON: the markers, the folder, and pip's arguments.

With --platform, pip picks the host's wheels, but still decides dependencies for the machine that it runs on: from a
Mac, PyTorch would arrive without its Linux-only dependencies. And it runs a source archive's setup.py merely to learn
its name, which fails for whatever imports PyTorch there.
"""

from __future__ import annotations

import importlib
import json
import os
import runpy
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

if __name__ == "__main__":
    given, folder, arguments = json.load(sys.stdin)  # every user can read a command line
    sys.argv[1:] = ["download", f"--dest={folder}", *arguments]

    def keep_and_end(source: Any, *_arguments: object, **_options: object) -> NoReturn:
        shutil.copyfile(source.req.local_file_path, Path(folder, source.req.link.filename))
        os._exit(0)  # pip takes any exception for a failure

    markers = importlib.import_module("pip._vendor.packaging.markers")
    vars(markers)["default_environment"] = {**markers.default_environment(), **given}.copy
    importlib.import_module("pip._internal.cli.main")  # pip's modules import each other in this order only
    sources = importlib.import_module("pip._internal.distributions.sdist")
    sources.SourceDistribution.prepare_distribution_metadata = keep_and_end
    runpy.run_module("pip", run_name="__main__")
