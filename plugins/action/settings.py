# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads a host's variables, and checks that it answers and grants root."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils.errors import Refusal
from ..plugin_utils import settings
from ..plugin_utils.action import Action, plain

_SUDO = "Give that user sudo, pass --ask-become-pass if sudo wants a password, or connect as root."


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        names = [name for name in self.variables if name.startswith("rankzero_")]
        for warning in settings.unknown(names):
            Display().warning(warning)
        given = settings.given({name: plain(self._templar.template(self.variables[name])) for name in names})
        try:
            user = self._ask("id -un", as_root=False)
        except AnsibleConnectionFailure as error:
            remedy = "Bring it back, correct its address or user, or take it out of mpi_cluster."
            return {
                "unreachable": True,
                "msg": str(Refusal("It is unreachable.", str(error).strip(), remedy, self.host)),
            }
        if user != "root":
            self._check_root(user)
        given.setdefault("user", user)
        return {"given": given, "settings": settings.complete(given), "connecting_user": user}

    def _check_root(self, user: str) -> None:
        try:
            answer = self._ask("id -u", as_root=True)
        except AnsibleError as error:
            answer = str(error)
        if answer != "0":
            cause = "Becoming root is turned off (ansible_become)." if answer.isdigit() else answer
            raise Refusal(f"{user} cannot become root with sudo.", cause, _SUDO)

    def _ask(self, command: str, as_root: bool) -> str:
        done = self._low_level_execute_command(command, sudoable=as_root)
        if done["rc"] or not done["stdout_lines"]:
            raise AnsibleConnectionFailure(f"{done['stdout']} {done['stderr']}".strip())
        return str(done["stdout_lines"][-1]).strip()  # start-up files may print first
