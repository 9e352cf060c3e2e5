# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gets one source into the controller's store."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._sources import origins
from ..plugin_utils._store.store import Store
from ..plugin_utils._versions.catalog import Source


class ActionModule(Action):
    def act(self, source: dict[str, str], store: str, mirror: str) -> dict[str, Any]:
        wanted = Source(**source)

        def from_apt(file: Path) -> None:
            self.call("apt_source", package=wanted.apt, version=wanted.version, dest=self.remote_path(file.name))
            self.receive(self.remote_path(file.name), file)

        if Store(store).source(wanted.sha256):
            return {}
        origins.obtain(wanted, Store(store), mirror, from_apt)
        return {"changed": True}
