"""A host of the run, as the controller knows it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._base import digests
from ...module_utils._base.errors import Refusal
from ...module_utils._model.receipt import Receipt
from .._settings.settings import Settings


@dataclass(frozen=True)
class PlannedHost:
    name: str
    settings: Settings
    facts: Mapping[str, Any]

    @property
    def receipt(self) -> Receipt:
        return self.facts["receipt"] or {}

    @functools.cached_property
    def kind(self) -> str:
        """Hosts of one kind get the same stack. The user's packages may be compiled for all that the CPU can do."""
        instructions = self.facts.get("instructions") if self.settings["python_requirements"] else None
        return digests.key([self.facts.get("platform"), instructions])

    @property
    def fabric(self) -> str:
        return str(self.facts["fabric"] if self.settings["fabric"] == "auto" else self.settings["fabric"])

    @contextlib.contextmanager
    def named_in_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise refusal.on(refusal.host or self.name) from None
