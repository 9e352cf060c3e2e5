# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Completes the plan's draft of the lock file, and writes it."""

from __future__ import annotations

from typing import Any

from ..module_utils._model.settings import Settings
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._settings import lockfile
from ..plugin_utils._store import remote_store
from ..plugin_utils._store.store import Store


class ActionModule(Action):
    _requires_connection = False

    def act(self, draft: dict[str, Any], archives: list[dict[str, Any]], settings: Settings) -> dict[str, Any]:
        store, remote = Store(settings["store"]), remote_store.at(settings["store_url"])
        archive_of = dict(zip(self.present, archives))
        uploaded = []
        for section in draft["platforms"]:
            section["packages"] = archive_of[section.pop("host")] or None
            for name, pin in section["artifacts"].items():
                pin["sha256"] = store.require_artifact(f"{name}-{pin['key']}")
            uploaded += [name for name in lockfile.files(section) if remote and remote.offer(name, store.root / name)]
        is_new = lockfile.write(settings["lock"], lockfile.LockFile(**draft), store)
        self.say(f"{settings['lock']} pins this stack.")
        return {"changed": is_new or bool(uploaded)}
