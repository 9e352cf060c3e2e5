# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Brings one host to its share of the plan: as a trial, as a rehearsal of the switch, or for real."""

from __future__ import annotations

from typing import Any

from ..module_utils._model import receipt
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._cluster import activation
from ..plugin_utils._cluster.activation import Share
from ..plugin_utils._cluster.membership import Member


class ActionModule(Action):
    def act(
        self, own: Share, members: list[Member], public_keys: dict[str, str], run: str, state: str
    ) -> dict[str, Any]:
        members = [{**each, "public_key": public_keys.get(each["name"]) or each["public_key"]} for each in members]
        if state == "tried":
            return self._try(own, members)
        if state == "confirmed" and not self._task.check_mode:
            return {"would_change": self._switch(own, members, rehearse=True)["changed"] or own["stale_cache"]}
        self.notes |= {"began_switch": True, "switch": "open"}  # even if it never answers
        done = self._switch(own, members, run=run)
        self.notes["purged"] = done["purged"]
        for remark in done["remarks"]:
            self.say(f"{self.host}: {remark}")
        refreshed = own["stale_cache"] and self.call("ldconfig")["changed"]
        return {"changed": done["changed"] or refreshed, "is_open": done["changed"], "diff": done["diff"]}

    def _try(self, own: Share, members: list[Member]) -> dict[str, Any]:
        entries = activation.trial_entries(own, members, self._task.check_mode)
        owner = receipt.trial_owner(own["receipt"]["settings"]["prefix"])
        done = self.call("switch", entries=entries, expect=own["expect"], private=True, owner=owner)
        return {"changed": done["changed"], "diff": done["diff"]}

    def _switch(self, own: Share, members: list[Member], **options: Any) -> dict[str, Any]:
        settings = own["receipt"]["settings"]
        return self.call(
            "switch",
            removals=own["removals"],
            entries=activation.entries(own, members, self._task.check_mode),
            expect=own["expect"],
            private=settings["activation"] != "system",
            owner=settings["prefix"],
            **options,
        )
