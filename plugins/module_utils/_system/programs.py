"""Programs that have to succeed, such as package managers, and what their failure means for the user."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._base.errors import Refusal
from .._base.phrases import one_line
from . import commands

FREE_SPACE = "Free some space, then run the same playbook again. Nothing is lost."


class Locked(Refusal):
    """Another program is using the package database. That passes by itself."""


def call(command: Sequence[str], *, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """The output of a program that has to succeed."""
    done = commands.run(command, env=env, stdin=stdin)
    if done.returncode:
        raise failure(command[0], done.stderr or done.stdout)
    return done.stdout


def failure(program: str, output: str) -> Refusal:
    cause = one_line(output, 1500) or "It was killed, or said nothing."
    if is_disk_full(output):
        return Refusal(f"{program} ran out of disk space.", cause, FREE_SPACE)
    return Refusal(f"{program} failed.", cause, "Correct that, then run the same playbook again.")


def is_disk_full(output: str) -> bool:
    return any(sign in output for sign in ("No space left", "disk full", "disk is full", "enough free space"))
