# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gets the locked wheels from the store, and makes the Python environment from them."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.delivery import deliver


class ActionModule(Action):
    def act(self, environment: dict[str, Any], origin: dict[str, str], state: str) -> dict[str, Any]:
        path = environment["path"]
        if state == "sealed":
            contents = {name: environment[name] for name in ("user", "extensions", "imports", "variables")}
            return self.call("python_env", path=path, state=state, **contents)
        if state == "extended":
            contents = {name: environment[name] for name in ("user", "variables")}
            return self.call("python_env", path=path, state=state, extensions=environment["frameworks"], **contents)
        if self.call("python_env", path=path, state="queried")["filled"]:  # by a run whose build then failed
            return {}
        wheels = deliver(self, origin, environment["wheels"])
        contents = {name: environment[name] for name in ("user", "interpreter", "own_sites")}
        return self.call("python_env", path=path, state=state, wheels=wheels, **contents)
