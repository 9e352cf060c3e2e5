# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plans a refresh of the members, or a rollback, once for the fleet."""

from __future__ import annotations

import uuid
from typing import Any

from ..plugin_utils._ansible import roster
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._plan import fleet, from_receipts, plan_text


class ActionModule(Action):
    _requires_connection = False

    def act(self, given: list[dict[str, Any]], facts: list[dict[str, Any]], rolls_back: bool) -> dict[str, Any]:
        names, asked = self.present, self.asked
        if rolls_back:
            fleet.check_nobody_dropped(names, asked)
        silent = set(asked) - set(names)
        group = [name for name in roster.of(self).with_known(fleet.known(facts)) if name not in silent]
        made = from_receipts.make(names, given, facts, group, rolls_back)
        made["lost"] = sorted({*made["lost"], *silent})
        self.say(*plan_text.recalled(made, silent, rolls_back))
        return {**made, "run": uuid.uuid4().hex}
