# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finishes what an earlier run left half done on one host, and says how an open switch has ended."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action


class ActionModule(Action):
    def act(self, prefix: str, kept_runs: list[str]) -> dict[str, Any]:
        done = self.call("resume", prefix=prefix, kept_runs=kept_runs)
        if done["switch"]:
            self.say(f"{self.host}: An earlier run left its switch open. That is now {done['switch']}.")
        return done
