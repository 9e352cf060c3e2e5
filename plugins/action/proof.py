# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the proofs across the hosts of the play, from this one, and prints the summary."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.listing import some
from ..plugin_utils import fleet, plan_text
from ..plugin_utils.action import Action, plain


class ActionModule(Action):
    def act(self, stacks: list[dict[str, Any]], slots: list[int], settings: dict[str, Any]) -> dict[str, Any]:
        names = plain(self.variables["ansible_play_batch"])
        fleet.check_nobody_dropped(names, self.variables["ansible_play_hosts_all"])
        hosts = [
            {
                "name": name,
                "slots": asked or stack["slots"],
                **{part: stack[part] for part in ("mpi_library", "ucx_folder")},
            }
            for name, stack, asked in zip(names, stacks, slots)
        ]
        outcome = self.call("proof", settings=settings, here=self.host, hosts=hosts)
        absent = [name for name in plain(self.variables["groups"].get("mpi_cluster", [])) if name not in names]
        self.say(*plan_text.summary(stacks[0]["receipt"], outcome, absent))
        if busy := outcome["busy"]:
            cause = some([f"on {name}, {holder}" for name, holder in busy.items()], 3, "; ")
            remedy = "Run rankzero.stack.verify when that has ended. The stack is installed and active."
            raise Refusal(
                "It is busy, and not proven.", f"The proof takes no GPU from others: {cause}.", remedy, some(busy)
            )
        return {"proofs": outcome["proofs"], "pairs": outcome["pairs"], "result": plan_text.result(outcome, absent)}
