# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puts the distribution's packages for this host's platform into the store, unless the lock has them already."""

from __future__ import annotations

from typing import Any

from ..module_utils._base import digests
from ..module_utils._model.settings import Settings
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._settings import lockfile
from ..plugin_utils._store.store import Store


class ActionModule(Action):
    def act(self, draft: dict[str, Any], settings: Settings) -> dict[str, Any]:
        wanted = next((each for each in draft["platforms"] if each["host"] == self.host), None)
        if not (wanted and wanted["packages"]):
            return {"archive": {}}
        store, old = Store(settings["store"]), lockfile.read(settings["lock"])
        for section in old.platforms if old else ():
            had = section["packages"]
            fits = had and (section["platform"], had["names"]) == (wanted["platform"], wanted["packages"])
            if had and fits and store.holds(had["file"], had["sha256"]):
                return {"archive": had}
        files = self.call("package_download", names=wanted["packages"], dest=self.remote_path("packages.tar"))["files"]
        with store.scratch() as folder:
            self.receive(self.remote_path("packages.tar"), folder / "archive")
            sha256 = digests.of_file(folder / "archive")
            platform = f"{wanted['platform']['release'].replace(' ', '')}-{wanted['platform']['arch']}"
            name = f"packages/{platform}-{sha256[:12]}.tar"
            store.keep(folder / "archive", name)
        return {
            "changed": True,
            "archive": {"names": wanted["packages"], "file": name, "sha256": sha256, "holds": files},
        }
