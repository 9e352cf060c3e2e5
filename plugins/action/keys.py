# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives each member the public key of the host that owns its prefix."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action


class ActionModule(Action):
    _requires_connection = False

    def act(self, made: list[str], prefix_owners: list[str]) -> dict[str, Any]:
        key_of = dict(zip(self.present, made))
        return {"public_keys": {name: key_of[owner] for name, owner in zip(self.present, prefix_owners)}}
