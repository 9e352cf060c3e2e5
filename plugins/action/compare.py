# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fails unless all hosts of the run have the same generation."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils.action import Action
from ..plugin_utils.planning import history


class ActionModule(Action):
    _requires_connection = False

    def act(self, identities: list[dict[str, Any]]) -> dict[str, Any]:
        if odd := history.odd_ones(dict(zip(self.present, identities))):
            remedy = "Run rankzero.stack.site on all hosts, or rankzero.stack.rollback on those that went ahead."
            raise Refusal("Its generation differs from the others'.", odd[1], remedy, odd[0])
        return {}
