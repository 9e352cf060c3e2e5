"""Reads a journal of format 1, whose records have no owner. It could hold only one activation at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._base.paths import within
from .._model import receipt

if TYPE_CHECKING:
    from .journal_files import Record

# How an activation names its prefix. A host that shares another's prefix has only the last two.
_PREFIX = re.compile(
    r"^\. (/\S+)/generations/\w+/env\.sh$|; then \. (/\S+)/env\.sh; fi$|^Include (/\S+)/ssh/config$", re.M
)


def assign_owners(records: Sequence[Record]) -> None:
    contents = (vars(record.step).get("content", "") for record in records if record.step.ROLE == "activation")
    prefix = next(("".join(found) for content in contents for found in _PREFIX.findall(content)), "")
    for record in records:
        path = vars(record.step).get("path", "")
        if record.step.KIND == "tree":
            record.owner = prefix if prefix and path == os.path.realpath(prefix) else ""
        elif prefix and within(path, os.path.realpath(receipt.trial(prefix))):
            record.owner = receipt.trial_owner(prefix)
        else:
            record.owner = prefix
