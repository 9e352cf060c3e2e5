# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads a host's variables, and checks that it answers and, if the variables call for that, grants root."""

from __future__ import annotations

import contextlib
import shlex
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils._base.errors import Refusal
from ..module_utils._model import receipt
from ..plugin_utils._ansible import lockstep, run_log
from ..plugin_utils._ansible.action import Action, plain
from ..plugin_utils._settings import contradictions, lockfile, settings

_SUDO = (
    "Give that user sudo, pass --ask-become-pass if sudo wants a password, or connect as root. Without root, set "
    "rankzero_activation to module and rankzero_prefix to a folder that this user can write."
)
_MOST_SLOTS = 512
_WRITABLE = 'p={}; until [ -e "$p" ]; do p=$(dirname "$p"); done; if [ -w "$p" ]; then echo yes; else echo no; fi'


class ActionModule(Action):
    def act(
        self,
        remember: bool = False,
        follow_lock: bool = False,
        may_be_lost: bool = False,
        alone: bool = False,
        newcomer: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """`newcomer` is the first result of a host without a job user. It is redone if the cluster has one."""
        inherited = _inherited_user() if newcomer else ""
        if newcomer and not inherited:
            return newcomer
        if not alone:
            lockstep.require(self)
        names = [name for name in self.variables if name.startswith("rankzero_")]
        for warning in settings.unknown(names):
            Display().warning(warning)
        variables = {name: plain(self._templar.template(self.variables[name])) for name in names}
        given = settings.given({"rankzero_slots": self._slots_of_a_hostfile_line(), **variables})
        if follow_lock and (locked := lockfile.followed(settings.complete(given))):
            given = locked.under(given)
        try:
            user = self.last_line("id -un", as_root=False)
        except AnsibleConnectionFailure as error:
            if may_be_lost:
                return {"lost": True}
            self._check_port()
            return {"unreachable": True, "msg": str(self.unreachable(error))}
        active = self._receipt(settings.complete(given)["prefix"])
        is_newcomer = not (active or given.get("user"))
        if active:
            self.notes["users"] = {"job": active["user"], "connecting": user}
        given["user"] = given.get("user") or active.get("user") or inherited or user
        whole = settings.complete(active.get("settings", {}) if remember else {}, given)
        contradictions.check(whole)
        become = user != "root" and (settings.needs_root(whole, user) or not self._can_write(whole["prefix"]))
        if become:
            self._check_root(user)
        access = {"connecting_user": user, "become": become, "lost": False, "is_newcomer": is_newcomer}
        return {"given": given, "settings": whole, **access}

    def _slots_of_a_hostfile_line(self) -> Any:
        """People paste `node1 slots=8` into the inventory."""
        slots = self.variables.get("slots")
        return slots if str(slots).isdigit() else None

    def _check_port(self) -> None:
        """They also paste `node1:8`, where Ansible reads a port."""
        port = str(self.variables.get("ansible_port"))
        if port.isdigit() and port != "22" and 0 < int(port) <= _MOST_SLOTS:
            raise Refusal(
                f"It is unreachable on port {port}.",
                f"In an inventory, {self.host}:{port} names ssh's port, and not the slots as it does in a hostfile.",
                f"If slots are meant, write `{self.host} rankzero_slots={port}`. Else check the host and its port.",
            )

    def _sh(self, script: str) -> str:
        return self.last_line(f"/bin/sh -c {shlex.quote(script)}", as_root=False)

    def _can_write(self, prefix: str) -> bool:
        return self._sh(_WRITABLE.format(prefix)) == "yes"

    def _receipt(self, prefix: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, TypeError):  # the module that reads it next says what is wrong
            found = dict(self.read_json(receipt.path(prefix)))
            return found if "user" in found else {}
        return {}

    def _check_root(self, user: str) -> None:
        try:
            answer = self.last_line("id -u", as_root=True)
        except AnsibleError as error:
            answer = str(error)
        if answer != "0":
            cause = "Becoming root is turned off (ansible_become)." if answer.isdigit() else answer
            raise Refusal(f"{user} cannot become root with sudo.", cause, _SUDO)


def _inherited_user() -> str:
    """The cluster's job user, if someone else is connecting. Where each host has its own login, a new one has too."""
    users = [entry["notes"]["users"] for entry in run_log.read() if "users" in entry["notes"]]
    job_users = {each["job"] for each in users}
    is_passed_on = len(job_users) == 1 and any(each["job"] != each["connecting"] for each in users)
    return str(job_users.pop()) if is_passed_on else ""
