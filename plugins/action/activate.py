# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Purges and activates on one host, as its share of the plan says."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.action import Action
from ..plugin_utils.cluster import activation


class ActionModule(Action):
    def act(self, own: dict[str, Any], members: list[dict[str, Any]], public_keys: dict[str, str]) -> dict[str, Any]:
        members = [{**each, "public_key": public_keys.get(each["name"]) or each["public_key"]} for each in members]
        entries = activation.entries(own, members, self._task.check_mode)
        private = own["receipt"]["settings"]["activation"] != "system"
        done = self.call("switch", removals=own["removals"], entries=entries, expect=own["expect"], private=private)
        self.notes["purged"] = done["purged"]
        for remark in done["remarks"]:
            self.say(f"{self.host}: {remark}")
        refreshed = own["stale_cache"] and self.call("ldconfig")["changed"]
        return {"changed": done["changed"] or refreshed, "diff": done["diff"]}
