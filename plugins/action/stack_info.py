# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks a host's stack, and notes for the report which it is."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._plan import history


class ActionModule(Action):
    def act(self, settings: dict[str, Any], stage: str) -> dict[str, Any]:
        found = self.call("stack_info", settings=settings, name=self.host, present=self.present, stage=stage)
        self.notes["receipt"] = active = found["receipt"]
        for_proof = {part: found[part] for part in ("mpi_library", "ucx_folder")}
        for_proof |= {"name": self.host, "slots": settings["slots"] or found["slots"]}
        view = {part: found[part] for part in ("membership", "left_out", "unknown")}
        return {"for_proof": for_proof, "view": {**view, "identity": history.identity(active)}}
