"""The step that creates the job user."""

from __future__ import annotations

import contextlib
import filecmp
import grp
import os
import pwd
from dataclasses import dataclass
from pathlib import Path

from ..errors import Refusal
from ..host.accounts import SKELETON, exists
from . import places
from .moves import set_aside
from .steps import Blocked, Step, call
from .store import Record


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
        has_own_home = self.makes_home and os.path.isdir(self.home)
        if has_own_home and not self._home_is_unused():
            return [f"the user {self.name} stays, since {self.home} holds files of its own"]
        try:
            if exists(self.name) and pwd.getpwnam(self.name).pw_uid == self.uid:
                call(["userdel", self.name])
            if self._has_group():
                call(["groupdel", self.name])
        except Refusal as refusal:  # it is logged in, say
            raise Blocked(refusal.cause) from None
        if has_own_home:
            set_aside(record.journal, [places.resolve(self.home)])
        return []

    def _has_group(self) -> bool:
        with contextlib.suppress(KeyError):
            return grp.getgrnam(self.name).gr_gid == self.uid
        return False

    def _home_is_unused(self) -> bool:
        names = [str(path.relative_to(self.home)) for path in Path(self.home).rglob("*") if not path.is_dir()]
        own = [name for name in names if not name.startswith((".cache/", ".ansible/"))]
        return filecmp.cmpfiles(self.home, SKELETON, own, shallow=False)[0] == own
