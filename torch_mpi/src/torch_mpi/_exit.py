"""Tells the library how this process is ending, so that a failing rank ends the job instead of waiting for it.

Where we started MPI, the library finalises it last and sees the exit status itself. mpi4py and Horovod finalise
while the interpreter is shutting down, when the status is known only from the hooks below.
"""

from __future__ import annotations

import atexit
import contextlib
import sys
import threading
from types import TracebackType
from typing import Any, NoReturn

import torch

# When one rank exits, Horovod finalises its MPI on every rank, also on those still in their last collective.
_HOROVOD_LINGER_MS = 10_000


def install(started_mpi: bool) -> None:
    # Handlers run last in, first out: this one precedes that of a library which started MPI before us.
    atexit.register(_prepare_exit, started_mpi)
    _watch_exceptions()
    if not started_mpi:
        _watch_exit()


def _prepare_exit(started_mpi: bool) -> None:
    for stream in (sys.stdout, sys.stderr):  # an abort would lose what they hold
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    torch.ops.torch_mpi.prepare_exit(_HOROVOD_LINGER_MS if "horovod" in sys.modules and not started_mpi else 0)


def _watch_exceptions() -> None:
    previous = sys.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if not (sys.flags.inspect or hasattr(sys, "ps1")):
            torch.ops.torch_mpi.expect_status(1)
        previous(kind, error, traceback)

    sys.excepthook = excepthook


class _WatchedExit(SystemExit):
    """Python has no hook for the exit status, but it reads `code` once nothing has caught the exception."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name == "code" and sys._getframe().f_back is None and value is not None:
            torch.ops.torch_mpi.expect_status(value & 0xFF if isinstance(value, int) else 1)
        return value


def _watch_exit() -> None:
    previous = sys.exit

    def watched_exit(status: Any = None, /) -> NoReturn:
        if status and threading.current_thread() is threading.main_thread():
            raise _WatchedExit(status)
        previous(status)

    sys.exit = watched_exit
