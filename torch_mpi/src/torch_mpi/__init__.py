"""An MPI backend for torch.distributed. Installing it is enough: `import torch` calls `register`."""

from __future__ import annotations

import os
import warnings

__all__ = ["register"]


def register() -> None:
    """Makes "mpi" a backend of torch.distributed, without loading or starting MPI.

    Call it yourself only where TORCH_DEVICE_BACKEND_AUTOLOAD=0 keeps PyTorch from doing so.
    """
    if os.environ.get("TORCH_MPI_DISABLE") == "1":
        return
    try:
        # PyTorch calls this function while it is being imported, so it must be imported before our modules are.
        import torch.distributed

        if torch.distributed.is_available():
            from . import _hooks

            _hooks.install()
    except Exception as error:  # anything raised here would fail `import torch`
        warnings.warn(f"torch_mpi cannot register with this PyTorch: {error!r}", RuntimeWarning, stacklevel=2)
