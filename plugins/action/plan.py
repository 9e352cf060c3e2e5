# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plans for the whole fleet, once, and prints the plan."""

from __future__ import annotations

import uuid
from typing import Any

from ansible.utils.display import Display

from ..module_utils._base.errors import Refusal
from ..module_utils._model.facts import Facts
from ..module_utils._model.planned_host import PlannedHost
from ..module_utils._model.settings import Settings
from ..plugin_utils._ansible import roster
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.steps import Steps
from ..plugin_utils._plan import fleet, plan


class ActionModule(Action):
    def act(self, settings: list[Settings], facts: list[Facts], steps: Steps) -> dict[str, Any]:
        fleet.check_nobody_dropped(self.present, self.asked)
        hosts = list(map(PlannedHost, self.present, settings, facts))
        purges = not self.roles or "purge" in self.roles
        if steps["switch"] and not steps["purge"]:
            purges = False
        group = roster.of(self).with_known(fleet.known(hosts))
        made = plan.make(hosts, plan.Run(group, purges, steps["build"] and not self._task.check_mode, self.say))
        if steps["switch"] and not made["report_only"]:
            _check_tags(steps, hosts, made)
        self.say(*made["text"])
        if not (steps["switch"] or made["report_only"]):
            last = "the build: nothing is purged or activated" if steps["build"] else "the plan, with nothing changed"
            self.say(f"The tags end this run after {last}.")
        for caution in made["cautions"]:
            Display().warning(caution)
        # Check mode passes over the builds, which would otherwise report the change.
        return {**made, "run": uuid.uuid4().hex, "changed": self._task.check_mode and made["has_work"]}


def _check_tags(steps: Steps, hosts: list[PlannedHost], made: plan.FleetPlan) -> None:
    for host in hosts:
        wanted = made["hosts"][host.name]
        if not steps["activate"] and host.receipt.get("folders") != wanted["receipt"]["folders"]:
            cause = "The stack that takes the place of the conflicts is not the active one here."
            raise Refusal("The tag purge cannot run alone.", cause, "Use --tags build,activate,purge.", host.name)
        if not steps["build"] and (wanted["work"]["to_unpack"] or wanted["work"]["environment"]):
            cause = "The tags leave out build, and this host lacks some of its packages."
            raise Refusal("The stack cannot be activated.", cause, "Run with the tag build first, or too.", host.name)
