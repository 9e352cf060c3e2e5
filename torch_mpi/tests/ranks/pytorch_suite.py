"""pytorch_suite.py FOLDER PATTERN: runs the tests of distributed_test.py, from PyTorch's wheel, whose names match.

Writes down how each went. PyTorch would start processes for every test; here the ranks of one job run them all.
"""

import importlib
import json
import os
import re
import sys
import traceback
import unittest
import warnings
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

folder, pattern = sys.argv[1:]
warnings.simplefilter("ignore")
dist.init_process_group("mpi")
rank, size = dist.get_rank(), dist.get_world_size()
dist.destroy_process_group()
os.environ.update(WORLD_SIZE=str(size), INIT_METHOD=Path(folder, "meeting").as_uri())


def load(backend):
    """The suite, with the tests skipped that it skips for a backend of this name."""
    os.environ["BACKEND"] = backend
    sys.modules.pop(name := "torch.testing._internal.distributed.distributed_test", None)
    module = importlib.import_module(name)
    module.BACKEND = os.environ["BACKEND"] = "mpi"  # what the tests then make their groups with
    return module, type("Suite", (module.TestDistBackend, module.DistributedTest._DistTestBase), {})


def is_skipped(suite, name):
    return getattr(getattr(suite, name), "__unittest_skip__", False)


def run(module, suite, name):
    scratch = Path(folder, name)
    for part in ("barrier", "test_dir"):
        (scratch / part).mkdir(parents=True, exist_ok=True)
    os.environ["TEMP_DIR"] = str(scratch)
    module.Barrier.barrier_id = 0
    test = suite(name)
    test.rank, test.file_name = rank, str(scratch / "file")
    torch.manual_seed(0)
    dist.init_process_group("mpi", timeout=timedelta(seconds=60))
    try:
        getattr(suite, name)(test)
    except SystemExit as skip:  # how the suite says that it lacks GPUs or ranks
        return f"skipped with status {skip.code}"
    except unittest.SkipTest as skip:
        return f"skipped: {skip}"
    except Exception:
        return traceback.format_exc()
    finally:
        dist.set_debug_level(dist.DebugLevel.OFF)
        if dist.is_initialized():
            dist.destroy_process_group()
    return "passed"


# What it would run for Gloo but not for MPI, it skips by name alone.
outcomes = {}
for backend in ("mpi", "gloo"):
    module, suite = load(backend)
    for name in dir(module.DistributedTest._DistTestBase):
        if name.startswith("test_") and re.search(pattern, name) and not (name in outcomes or is_skipped(suite, name)):
            outcomes[name] = {"meant for": backend, "outcome": run(module, suite, name)}
            Path(folder, f"rank{rank}.json").write_text(json.dumps(outcomes))
print(f"rank {rank} reached its end")
