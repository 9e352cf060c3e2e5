# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the proofs across the hosts of the play, from this one."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..module_utils._base.errors import Refusal
from ..module_utils._base.phrases import some
from ..module_utils._model.settings import Settings
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components import registry
from ..plugin_utils._plan import fleet


class ActionModule(Action):
    def act(self, stacks: list[dict[str, Any]], settings: Settings, stage: str) -> dict[str, Any]:
        fleet.check_nobody_dropped(self.present, self.asked)
        if stage == "trial":
            settings["switch"] = False
        brief = stage == "switched"
        proofs = [asdict(proof) for component in registry.ALL for proof in component.proofs]
        outcome = self.call("launch_ranks", settings=settings, here=self.host, hosts=stacks, proofs=proofs, brief=brief)
        if brief:  # a host that has become busy since the full proof is no reason to go back
            self.notes["proven_again"] = bool(outcome["proofs"])
            return {}
        self.notes["proof"] = {
            part: outcome[part]
            for part in ("proofs", "pairs", "busy", "unused_gpus", "unused_fabrics", "left_for_site")
        }
        if busy := outcome["busy"]:
            cause = some([f"on {name}, {holder}" for name, holder in busy.items()], 3, "; ")
            remedy = "Run the same playbook again when that has ended. --skip-tags proof does without the proof."
            raise Refusal(
                "It is busy, and not proven.", f"The proof takes no GPU from others: {cause}.", remedy, some(busy)
            )
        return {"proofs": outcome["proofs"], "pairs": outcome["pairs"]}
