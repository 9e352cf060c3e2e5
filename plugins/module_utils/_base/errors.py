"""The one error that users see: what is wrong, why, and what to do about it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from . import addresses


class Refusal(Exception):
    """Something that the user can put right. Ansible adds the host's name to a module's failure."""

    def __init__(self, problem: str, cause: str, remedy: str, host: str = "") -> None:
        self.problem, self.cause, self.remedy, self.host = problem, cause, remedy, host
        headline = f"{host}: {problem}" if host else problem
        super().__init__(f"{headline}\n  Cause:  {cause}\n  Remedy: {remedy}")

    def on(self, host: str) -> Refusal:
        return Refusal(self.problem, self.cause, self.remedy, host)

    def result(self) -> dict[str, Any]:
        """Keyword arguments for `fail_json`."""
        parts = {"problem": self.problem, "cause": self.cause, "remedy": self.remedy}
        return {"msg": str(self), **parts, **({"host": self.host} if self.host else {})}


def answer(module: Any, work: Callable[..., dict[str, Any]]) -> None:
    """End an Ansible module with the result of `work(**options)`, or with its refusal."""
    os.umask(0o022)  # what root installs is for every user, whatever umask sudo hands on
    # -vvv prints the result as it arrives, so a credential that the host's files or programs hold has to go here.
    try:
        module.exit_json(**addresses.cleaned(work(**module.params)))
    except Refusal as refusal:
        module.fail_json(**addresses.cleaned(refusal.result()))
