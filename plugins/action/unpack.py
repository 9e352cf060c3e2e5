# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gets an artifact from the store onto the host, and unpacks it."""

from __future__ import annotations

from typing import Any

from ..module_utils._model.host_plan import Work
from ..module_utils._model.package import Package
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.delivery import deliver
from ..plugin_utils._store.store import Store, stored_artifact


class ActionModule(Action):
    def act(self, package: dict[str, Any], work: Work) -> dict[str, Any]:
        wanted = Package(**package)
        origin = work["origin"]
        self.step = f"Install {wanted.name}"
        sha256 = work["pins"].get(wanted.label) or Store(origin["store"]).require_artifact(wanted.label)
        (archive,) = deliver(self, origin, {stored_artifact(wanted.label, sha256): sha256})
        return self.call("artifact", archive=archive, sha256=sha256, path=wanted.path)
