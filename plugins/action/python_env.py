# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Makes the Python environment in three steps, since what is compiled for it is compiled against it."""

from __future__ import annotations

from typing import Any

from ..module_utils._model.host_plan import Work
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.delivery import deliver


class ActionModule(Action):
    def act(self, step: str, work: Work) -> dict[str, Any]:
        environment, wheels = work["environment"], {}
        if step == "install_wheels":
            # A run whose build then failed may have installed them.
            if self.call("virtual_env", step="look_for_wheels", environment=environment)["has_wheels"]:
                return {}
            wheels = deliver(self, work["origin"], environment["wheels"])
        return self.call("virtual_env", step=step, environment=environment, wheels=wheels)
