# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keeps one host's switch or takes it back, and notes that for the summary."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action


class ActionModule(Action):
    def act(self, prefix: str, run: str, state: str, is_open: bool) -> dict[str, Any]:
        went_back = is_open and self.call("end_switch", prefix=prefix, run=run, state=state)["changed"]
        self.notes["switch"] = state
        if state == "undone":
            self.notes["purged"] = []
        if went_back:
            self.say(f"{self.host}: The switch was taken back.")
        # The checks after the switch have announced a stack that is now gone.
        return {"changed": True, "ansible_facts": {"rankzero": {}}} if went_back else {}
