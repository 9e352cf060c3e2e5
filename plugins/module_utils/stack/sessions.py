"""The environment in which the job user starts a job."""

from __future__ import annotations

from collections.abc import Sequence

from .. import commands, shells
from ..errors import Refusal
from .receipt import Receipt


def job_environment(active: Receipt) -> dict[str, str]:
    """That of `ssh host command`, or of a login with Slurm; and env.sh, where no start-up file sources it."""
    settings = active["settings"]
    found = shells.environment(active["user"], shells.LOGIN if settings["launcher"] == "slurm" else shells.SSH_COMMAND)
    if settings["activation"] != "module" and not active["is_trial"]:
        return found
    done = commands.run(with_stack(active["entrance"], ["/usr/bin/env", "-0"]), user=active["user"], env=found)
    if done.returncode:
        raise Refusal(f"{active['entrance']}/env.sh fails.", done.stderr.strip(), "Run rankzero.stack.site.")
    return shells.read_variables(done.stdout.split("\0"))


def with_stack(entrance: str, command: Sequence[str]) -> list[str]:
    return ["/bin/sh", "-c", f'. {entrance}/env.sh && exec "$@"', "sh", *command]
