# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives each member the public key of the host that writes its prefix."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action


class ActionModule(Action):
    _requires_connection = False

    def act(self, prepared: list[str], writers: dict[str, str]) -> dict[str, Any]:
        made = dict(zip(self.present, prepared))
        return {"public_keys": {name: made[writer] for name, writer in writers.items()}}
