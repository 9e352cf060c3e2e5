# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plans for the whole fleet, once, and prints the plan."""

from __future__ import annotations

import uuid
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible import roster
from ..plugin_utils._ansible.action import Action, plain
from ..plugin_utils._plan import fleet, plan


class ActionModule(Action):
    def act(
        self, given: list[dict[str, Any]], facts: list[dict[str, Any]], adding: list[str] | None, purge: bool
    ) -> dict[str, Any]:
        names = plain(self.variables["ansible_play_hosts"])
        fleet.check_nobody_dropped(self.present, self.asked)
        group = roster.of(self).with_known(fleet.known(facts))
        if purge:  # the purge role does not take over an earlier run's choice to shadow
            given = [{"conflicts": None, **own} for own in given]
        made = plan.make(fleet.hosts(names, given, facts, adding), group, purge, self._task.check_mode, self.say)
        self.say(*made.pop("text"))
        for caution in made.pop("cautions"):
            Display().warning(caution)
        return {**made, "run": uuid.uuid4().hex}
