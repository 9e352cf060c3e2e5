"""Runs the named checks on this rank, each in a new default group, and writes down how each went."""

import importlib
import json
import os
import sys
import time
import traceback
import warnings
from datetime import timedelta
from pathlib import Path

import torch.distributed as dist

folder, *names = sys.argv[1:]
os.environ["SHARED_FOLDER"] = folder
warnings.simplefilter("ignore", FutureWarning)  # some calls have newer names, but only in newer releases
outcomes, kept, destroy = {}, [], dist.destroy_process_group


def destroy_but_keep_gloo(group=None):
    """Gloo deadlocks if it is freed, with the GIL held, while its thread still lets go of the last call's tensors."""
    kept.extend(each for each, (backend, __) in dist.distributed_c10d._world.pg_map.items() if backend != "mpi")
    destroy(group)


dist.destroy_process_group = destroy_but_keep_gloo
for name in names:
    suite, __, check = name.partition(".")
    dist.init_process_group("mpi", timeout=timedelta(seconds=120))
    rank = dist.get_rank()
    began = time.monotonic()
    try:
        getattr(importlib.import_module(suite), check)(rank, dist.get_world_size())
        outcomes[name] = "passed"
    except Exception:
        outcomes[name] = traceback.format_exc()
    print(f"rank {rank}: {name} took {time.monotonic() - began:.1f} s: {outcomes[name]}", flush=True)
    Path(folder, f"rank{rank}.json").write_text(json.dumps(outcomes))
    if dist.is_initialized():
        dist.destroy_process_group()
