"""Every Python that a rank starts imports this first, since the rank has this folder in PYTHONPATH."""

from __future__ import annotations

import importlib
import os
import sys
from types import TracebackType
from typing import Any, NoReturn

_HERE = os.path.dirname(__file__)
_LAUNCHER_PROGRAMS = ("torchrun", "accelerate", "accelerate-launch", "deepspeed", "ds")
_LAUNCHER_MODULES = ("torch.distributed.run", "torch.distributed.launch", "accelerate.commands.", "deepspeed.launcher.")
_FROM_MPI = ("PMI_", "PMIX_", "OMPI_", "MPI_LOCAL", "MV2_COMM_WORLD_", "HYDI_")


def _starts_workers() -> bool:
    if sys.argv[0] != "-m":
        return os.path.basename(sys.argv[0]) in _LAUNCHER_PROGRAMS
    with open("/proc/self/cmdline", "rb") as file:  # sys.argv does not name the module yet
        words = os.fsdecode(file.read()).split("\0")[:-1]
    return words[-len(sys.argv)].startswith(_LAUNCHER_MODULES)


def _stop_being_a_rank() -> None:
    """The workers would otherwise take this rank's place, and its thread count, for their own."""
    import json

    ours = json.loads(os.environ.pop("RANKZERO_RANK_VARIABLES", "{}"))
    for name, value in list(os.environ.items()):
        # HPC-X finds its own files through PMIX_PREFIX and the like.
        if ours.get(name) == value or (name.startswith(_FROM_MPI) and not name.endswith("_PREFIX")):
            del os.environ[name]
    folders = [folder for folder in os.environ.pop("PYTHONPATH", "").split(":") if folder != _HERE]
    if folders:
        os.environ["PYTHONPATH"] = ":".join(folders)


def _on_failure(status: int) -> None:
    mpi4py, torch = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch.distributed")
    if mpi4py and mpi4py.Is_initialized() and not mpi4py.Is_finalized():
        # It would end with MPI_Finalize, which waits for the other ranks while they wait for this one.
        importlib.import_module("mpi4py.run").set_abort_status(status)
    elif not (torch and torch.is_available() and torch.is_initialized() and "mpi" in torch.get_backend()):
        return
    # MPI_Abort ends rank.py too, before that can say so.
    sys.path.insert(0, os.path.dirname(_HERE))
    host = importlib.import_module("rankzero_launch.network").host_name()
    sys.stderr.write(f"mpiexec: Rank {os.environ.get('RANK')} on {host} ended with status {status}.\n")


class _FailingExit(SystemExit):
    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        # The interpreter reads the status, with no Python code below it, once nothing has caught the exception.
        if name == "code" and sys._getframe().f_back is None:
            _on_failure(value if isinstance(value, int) else 1)
        return value


def _watch_for_failure() -> None:
    show_error, leave = sys.excepthook, sys.exit

    def excepthook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        show_error(kind, error, traceback)
        _on_failure(1)

    def watched_exit(status: Any = None) -> NoReturn:
        if status and ("mpi4py.MPI" in sys.modules or "torch.distributed" in sys.modules):
            raise _FailingExit(status)
        leave(status)

    sys.excepthook, sys.exit = excepthook, watched_exit


def _import_the_next_sitecustomize() -> None:
    """This file hides the distribution's or the user's own."""
    ours = sys.modules.pop("sitecustomize")
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    try:
        importlib.import_module("sitecustomize")
    except ImportError as error:
        sys.modules["sitecustomize"] = ours
        if error.name != "sitecustomize":
            raise


if _starts_workers():
    _stop_being_a_rank()
else:
    _watch_for_failure()
_import_the_next_sitecustomize()
