"""The step that creates the job user."""

from __future__ import annotations

import contextlib
import grp
import itertools
import os
import pwd
from dataclasses import dataclass

from .._base.errors import Refusal
from .._base.phrases import printable
from .._system import safe_paths
from .._system.accounts import exists
from .._system.programs import call
from . import homes
from .journal_files import Record
from .moves import set_aside
from .steps import Blocked, Step

_EXAMPLES = 3


@dataclass
class Account(Step):
    KIND = "account"
    ROLE = "preparation"

    name: str
    uid: int  # also that of its group
    home: str
    makes_home: bool  # a shared home is made by one host

    def describe(self) -> str:
        return f"the user {self.name}"

    def apply(self, record: Record) -> None:
        if not self._has_group():
            call(["groupadd", "--gid", str(self.uid), self.name])
        if not exists(self.name):
            ids = ["--uid", str(self.uid), "--gid", str(self.uid)]
            # With "*" no password fits. useradd's own "!" would make sshd refuse keys as well.
            login = ["--password", "*", "--shell", "/bin/bash", "--no-log-init"]
            home = ["--home-dir", self.home, "--create-home" if self.makes_home else "--no-create-home"]
            call(["useradd", *ids, *login, *home, self.name])

    def undo(self, record: Record) -> list[str]:
        # Also where another host made the home: the files in it need their owner on each.
        found = list(itertools.islice(homes.belongings(self.home), _EXAMPLES)) if os.path.isdir(self.home) else []
        if found and exists(self.name):
            return [
                f"the user {self.name} stays, since {self.home} holds files of its own, such as "
                f"{printable(', '.join(found))}; `userdel --remove {self.name}` deletes both"
            ]
        if self.makes_home and homes.is_shared(self.home):
            return [f"the user {self.name} stays, since another host still uses {self.home}"]
        try:
            if exists(self.name) and pwd.getpwnam(self.name).pw_uid == self.uid:
                call(["userdel", self.name])
            if self._has_group():
                call(["groupdel", self.name])
        except Refusal as refusal:  # it is logged in, say
            raise Blocked(refusal.cause) from None
        if self.makes_home and os.path.isdir(self.home) and not found:
            set_aside(record.journal, [safe_paths.resolve(self.home)])
        return [f"{self.home} stays, since it holds files of its own"] if found else []

    def _has_group(self) -> bool:
        with contextlib.suppress(KeyError):
            return grp.getgrnam(self.name).gr_gid == self.uid
        return False
