"""Describes the job user's own tree of PyTorch, with that user's privileges."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .._base.errors import Refusal
from .._model.facts import Account
from .._system import safe_paths
from . import pytorch_tree


def describe(folder: str, account: Account) -> dict[str, Any]:
    if not folder:
        return {}
    with safe_paths.acting_as(account["uid"] or 0):
        if account["uid"] is None or not os.access(f"{folder}/", os.R_OK | os.W_OK | os.X_OK, effective_ids=True):
            cause = f"It is no folder that {account['name']} can write, and the build happens in it."
            remedy = "Set rankzero_pytorch_editable to the job user's own checkout on this host."
            raise Refusal(f"{folder} cannot be installed as editable.", cause, remedy)
        return pytorch_tree.declared(pytorch_tree.TreeFolder(Path(folder)), folder)
