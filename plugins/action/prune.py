# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prunes one host, and spares what any host of the run uses: a job may have reached only some of them."""

from __future__ import annotations

from typing import Any

from ..module_utils._base.errors import Refusal
from ..module_utils._model.settings import Settings
from ..plugin_utils._ansible.action import Action


class ActionModule(Action):
    def act(self, settings: Settings, prefix_peers: list[str], in_use: dict[str, str]) -> dict[str, Any]:
        if unseen := sorted(set(prefix_peers) - set(self.present)):
            cause = f"It shares {settings['prefix']} with {self.host}, and may be running a job from it."
            raise Refusal("It cannot be left out of this run.", cause, "Add it to --limit.", unseen[0])
        if self.host in prefix_peers and self.host != prefix_peers[0]:  # only the owner of a shared prefix deletes
            return {}
        keep = {**in_use, **dict.fromkeys(settings["prune_keep"], "rankzero_prune_keep names it")}
        done = self.call("delete_generations", prefix=settings["prefix"], keep=keep)
        verb = "would delete" if self._task.check_mode else "deleted"
        self.say(
            f"{self.host}:",
            *(f"  {verb} {name}" for name in (*done["pruned"], *done["packages"])),
            *(f"  kept {name}: {reason}" for name, reason in done["kept"].items()),
        )
        return done
