# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Brings one host to its plan: as a trial, as a rehearsal of the switch, or for real."""

from __future__ import annotations

from typing import Any

from ..module_utils._model import receipt
from ..module_utils._model.host_plan import HostPlan
from ..module_utils._model.member import Member
from ..plugin_utils._ansible import stack_facts
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._cluster import activation, change_list

_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class ActionModule(Action):
    def act(
        self, plan: HostPlan, members: list[Member], public_keys: dict[str, str], run: str, state: str
    ) -> dict[str, Any]:
        members = [{**each, "public_key": public_keys.get(each["name"]) or each["public_key"]} for each in members]
        if state == "tried":
            return self._try(plan, members)
        if state == "only_tried":
            return {**self._try(plan, members), **self._announce(plan, members, is_trial=True)}
        if state == "rehearsed" and not self._task.check_mode and activation.is_in_place(plan, members):
            return {"would_change": False, **self._announce(plan, members)}
        if state in ("rehearsed", "confirmed") and not self._task.check_mode:
            would_change = self._switch(plan, members, rehearse=True)["changed"] or plan["stale_cache"]
            return {"would_change": would_change, **({} if would_change else self._announce(plan, members))}
        self.notes |= {"began_switch": True, "switch": "open"}  # even if it never answers
        done = self._switch(plan, members, run=run)
        self.notes["purged"] = done["purged"]
        for remark in done["remarks"]:
            self.say(f"{self.host}: {remark}")
        refreshed = plan["stale_cache"] and self.call("ldconfig")["changed"]
        return {
            "changed": done["changed"] or refreshed,
            "is_open": done["changed"],
            "diff": change_list.shortened(done["diff"], plan["receipt"]["settings"]["prefix"]),
            **self._announce(plan, members),
        }

    def _try(self, plan: HostPlan, members: list[Member]) -> dict[str, Any]:
        settings = plan["receipt"]["settings"]
        entries = activation.trial_entries(plan, members, self._task.check_mode)
        owner = receipt.trial_owner(settings["prefix"])
        done = self.call("switch", entries=entries, expect=plan["expect"], private=True, owner=owner)
        return {"changed": done["changed"], "diff": change_list.shortened(done["diff"], settings["prefix"])}

    def _switch(self, plan: HostPlan, members: list[Member], **options: Any) -> dict[str, Any]:
        settings = plan["receipt"]["settings"]
        return self.call(
            "switch",
            removals=plan["removals"],
            entries=activation.entries(plan, members, self._task.check_mode),
            expect=plan["expect"],
            private=settings["activation"] != "system",
            owner=settings["prefix"],
            **options,
        )

    def _announce(self, plan: HostPlan, members: list[Member], is_trial: bool = False) -> dict[str, Any]:
        """The stack as it is planned, for a run without the checks. They replace this with what they find."""
        planned, prefix = plan["receipt"], plan["receipt"]["settings"]["prefix"]
        self.notes["planned"] = {**planned, "is_trial": is_trial, "lock": None, "previous": None}
        environment = activation.for_jobs(planned, members).flattened(_USUAL_PATH, plan["account"]["home"])
        return {"ansible_facts": stack_facts.of(planned, receipt.trial(prefix) if is_trial else prefix, environment)}
