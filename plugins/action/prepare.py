# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prepares a host, with the distribution's packages from the store if the fleet is offline."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.delivery import deliver


class ActionModule(Action):
    def act(self, own: dict[str, Any]) -> dict[str, Any]:
        if own["is_prepared"]:
            return {"public_key": ""}
        archive = (
            deliver(self, own["origin"], own["archive"]) if own.get("archive") and not self._task.check_mode else {}
        )
        ground = own["ground"]
        done = self.call("prepare", ground=ground, archive=archive)
        added = [f"the packages {' '.join(ground['packages'])}"] if ground["packages"] else []
        added += [f"the user {ground['user']}"] if ground["new_account"] else []
        self.notes["added"] = added + ([f"the builds in {ground['prefix']}"] if ground["prefix"] else [])
        return done
