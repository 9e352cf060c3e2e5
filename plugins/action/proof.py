# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the proofs across the hosts of the play, from this one, and prints the summary."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils import fleet, plan_text
from ..plugin_utils.action import Action, plain


class ActionModule(Action):
    def act(self, stacks: list[dict[str, Any]], slots: list[int], timeout: int) -> dict[str, Any]:
        names = plain(self.variables["ansible_play_batch"])
        fleet.check_nobody_dropped(names, self.variables["ansible_play_hosts_all"])
        hosts = []
        for name, stack, asked in zip(names, stacks, slots):
            if (member := stack["receipt"]["member"]) != name:
                cause = "It was renamed or cloned, or two names in the inventory lead to one machine."
                raise Refusal(f"This host was set up as {member}.", cause, "Run rankzero.stack.site.", name)
            hosts.append({"member": name, "slots": asked or stack["slots"], "mpi_library": stack["mpi_library"]})
        receipt = stacks[0]["receipt"]
        proofs = self.call("proof", prefix=receipt["settings"]["prefix"], hosts=hosts, timeout=timeout)["proofs"]
        absent = [name for name in plain(self.variables["groups"].get("mpi_cluster", [])) if name not in names]
        self.say(*plan_text.summary(receipt, proofs, absent))
        return {"proofs": proofs, "result": "partial" if absent else "proven"}
