# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sends an artifact from the store and unpacks it."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.stack.package import Package
from ..plugin_utils.action import Action
from ..plugin_utils.store import Store


class ActionModule(Action):
    def act(self, package: dict[str, Any], store: str) -> dict[str, Any]:
        wanted = Package(**package)
        if (stored := Store(store).artifact(wanted.label)) is None:
            raise Refusal(
                f"The store lacks {wanted.label}.", "It was removed or damaged during this run.", "Run again."
            )
        archive, sha256 = stored
        return self.call("artifact", archive=self.send(archive), sha256=sha256, path=wanted.path)
