# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a module as it is, so that the report has its time and its refusal. meta/runtime.yml lists those modules."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action, plain


class ActionModule(Action):
    def _options(self) -> dict[str, Any]:
        """The module checks them."""
        return dict(plain(self._task.args))

    def act(self, **options: Any) -> dict[str, Any]:
        return self.call(self._task.action.rpartition(".")[2], **options)
