# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Examines a host with root if it can be had, and without if not. What prevents it becomes a finding."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.doctor.model import ERROR, Finding
from ..module_utils.errors import Refusal
from ..module_utils.paths import escape
from ..plugin_utils import settings
from ..plugin_utils.action import Action
from ..plugin_utils.doctor import report


class ActionModule(Action):
    def act(self, user: Any, prefix: Any) -> dict[str, Any]:
        try:
            given = settings.given({"rankzero_user": user or None, "rankzero_prefix": prefix})
            connecting_user = self._last_line("id -un", as_root=False)
            if connecting_user == "root" or not self._grants_root():
                self._connection.set_become_plugin(None)
            result = self.call("doctor", user=given.get("user", connecting_user), prefix=escape(given["prefix"]))
        except AnsibleConnectionFailure as error:
            remedy = "Bring it back, correct its address or user, or take it out of mpi_cluster."
            finding = Finding("unreachable", ERROR, "It is unreachable.", " ".join(str(error).split()), remedy)
        except Refusal as refusal:
            finding = Finding("not-examined", ERROR, refusal.problem, refusal.cause, refusal.remedy)
        else:
            return {"examination": result["examination"]}
        return {"examination": report.not_examined(finding)}

    def _grants_root(self) -> bool:
        try:
            return self._last_line("id -u", as_root=True) == "0"
        except AnsibleError:
            return False

    def _last_line(self, command: str, as_root: bool) -> str:
        done = self._low_level_execute_command(command, sudoable=as_root)
        if done["rc"] or not done["stdout_lines"]:
            raise AnsibleConnectionFailure(f"Its shell ran no command. {done['stdout']} {done['stderr']}")
        return str(done["stdout_lines"][-1]).strip()  # start-up files may print first
