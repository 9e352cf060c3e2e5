# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads a host's variables, and checks that it answers and, if the variables call for that, grants root."""

from __future__ import annotations

import contextlib
import json
import shlex
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils.errors import Refusal
from ..module_utils.stack import receipt
from ..plugin_utils.action import Action, plain
from ..plugin_utils.storage import lockfile
from ..plugin_utils.variables import contradictions, settings

_SUDO = (
    "Give that user sudo, pass --ask-become-pass if sudo wants a password, or connect as root. Without root, set "
    "rankzero_activation to module and rankzero_prefix to a folder that this user can write."
)
_WRITABLE = 'p={}; until [ -e "$p" ]; do p=$(dirname "$p"); done; if [ -w "$p" ]; then echo yes; else echo no; fi'


class ActionModule(Action):
    def act(self, remember: bool = False, follow_lock: bool = False, may_be_lost: bool = False) -> dict[str, Any]:
        names = [name for name in self.variables if name.startswith("rankzero_")]
        for warning in settings.unknown(names):
            Display().warning(warning)
        given = settings.given({name: plain(self._templar.template(self.variables[name])) for name in names})
        if follow_lock and (locked := lockfile.followed(settings.complete(given))):
            given = locked.under(given)
        try:
            user = self.last_line("id -un", as_root=False)
        except AnsibleConnectionFailure as error:
            return {"lost": True} if may_be_lost else {"unreachable": True, "msg": str(self.unreachable(error))}
        active = self._receipt(settings.complete(given)["prefix"]) if remember else {}
        given.setdefault("user", active.get("user", user))
        whole = settings.complete(active.get("settings", {}), given)
        contradictions.check(whole)
        become = user != "root" and (settings.needs_root(whole, user) or not self._can_write(whole["prefix"]))
        if become:
            self._check_root(user)
        return {"given": given, "settings": whole, "connecting_user": user, "become": become, "lost": False}

    def _sh(self, script: str) -> str:
        return self.last_line(f"/bin/sh -c {shlex.quote(script)}", as_root=False)

    def _can_write(self, prefix: str) -> bool:
        return self._sh(_WRITABLE.format(prefix)) == "yes"

    def _receipt(self, prefix: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, TypeError):  # the module that reads it next says what is wrong
            return dict(json.loads(self._sh(f"echo; tr -d '\\n' < {receipt.path(prefix)}; echo")))
        return {}

    def _check_root(self, user: str) -> None:
        try:
            answer = self.last_line("id -u", as_root=True)
        except AnsibleError as error:
            answer = str(error)
        if answer != "0":
            cause = "Becoming root is turned off (ansible_become)." if answer.isdigit() else answer
            raise Refusal(f"{user} cannot become root with sudo.", cause, _SUDO)
