# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plans a refresh of the members, or a rollback, once for the fleet."""

from __future__ import annotations

import uuid
from typing import Any

from ..module_utils._model.facts import Facts
from ..module_utils._model.planned_host import PlannedHost
from ..module_utils._model.settings import Settings
from ..plugin_utils._ansible import roster
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._plan import fleet, from_receipts, plan_text


class ActionModule(Action):
    _requires_connection = False

    def act(self, settings: list[Settings], facts: list[Facts], rolls_back: bool) -> dict[str, Any]:
        if rolls_back:
            fleet.check_nobody_dropped(self.present, self.asked)
        hosts, silent = list(map(PlannedHost, self.present, settings, facts)), set(self.asked) - set(self.present)
        group = [name for name in roster.of(self).with_known(fleet.known(hosts)) if name not in silent]
        made = from_receipts.make(hosts, group, rolls_back)
        made["lost"] = sorted({*made["lost"], *silent})
        self.say(*plan_text.refreshed(made, silent, rolls_back))
        return {**made, "run": uuid.uuid4().hex}
