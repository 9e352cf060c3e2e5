# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells a role whether it is the last of the adjacent ones that run. That one runs the pipeline for all of them."""

from __future__ import annotations

from typing import Any

from ..module_utils._base.errors import Refusal
from ..module_utils._base.phrases import some
from ..plugin_utils._ansible import lockstep
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._settings import explicit, resolution


class ActionModule(Action):
    _requires_connection = False

    def act(self, role: str) -> dict[str, Any]:
        lockstep.require(self)
        joins = self.play.beside_this_task()
        running = [join for join in joins if self.play.runs(join, self.host)]
        names = [str(join.args["role"]) for join in running]
        # If each host agrees with the next, all do.
        neighbour = self.present[(self.present.index(self.host) + 1) % len(self.present)]
        if (theirs := [join for join in joins if self.play.runs(join, neighbour)]) != running:
            raise Refusal(
                f"It would run other roles than {neighbour}.",
                f"It has {some(names)}, and {neighbour} has {some(join.args['role'] for join in theirs) or 'none'}.",
                "A cluster has one stack. Give the roles a `when` that is the same on all hosts, or use --limit.",
            )
        self._check_mpi(names)
        is_last = bool(running) and running[-1]._uuid == self._task._uuid
        return {"is_last": is_last, "roles": [{"name": name, "id": join._uuid} for name, join in zip(names, running)]}

    def _check_mpi(self, roles: list[str]) -> None:
        mpis = resolution.mpi_of_roles(roles)
        if len(mpis) > 1:
            cause = f"These roles make one run, and ask for {' and '.join(mpis)}."
            raise Refusal("A stack has one MPI.", cause, "Keep one of them, or choose between them with `when`.")
        typed = self._templar.template(self.play.extra_variable("rankzero_mpi"))
        asked = explicit.read({"rankzero_mpi": typed}).get("mpi")
        if mpis and asked not in (None, mpis[0]):
            cause = f"The play has the role for {mpis[0]}, and -e sets rankzero_mpi to {asked}."
            raise Refusal("A stack has one MPI.", cause, "Leave that variable out, or take the other role.")
