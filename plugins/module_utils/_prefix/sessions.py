"""The environment in which the job user starts a job."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence

from .._base.errors import Refusal
from .._base.paths import escape
from .._model.receipt import ReceiptToProve
from .._system import commands, shells


def job_environment(active: ReceiptToProve) -> dict[str, str]:
    """That of `ssh host command`, or of a login with Slurm; and env.sh, where no start-up file sources it."""
    settings = active["settings"]
    found = shells.environment(active["user"], shells.LOGIN if settings["launcher"] == "slurm" else shells.SSH_COMMAND)
    if settings["activation"] != "module" and not active["is_trial"]:
        return found
    if active["is_trial"]:
        # The shell has the active stack's network, which the trial's env.sh would take for the user's own choice.
        of_the_active = {}
        with contextlib.suppress(Refusal):  # there is none yet, or this run is its repair
            of_the_active = _after_env_sh(settings["prefix"], active["user"], {})
        of_any_shell = commands.environment(active["user"])
        found = {
            name: value for name, value in found.items() if name in of_any_shell or of_the_active.get(name) != value
        }
    return _after_env_sh(active["entrance"], active["user"], found)


def stack_variables(active: ReceiptToProve, job: Mapping[str, str]) -> dict[str, str]:
    """Of a job's variables, those that env.sh sets. The user's start-up files may set secrets besides."""
    of_any_shell = {*commands.environment(active["user"]), "PWD", "SHLVL", "_"} - {"PATH"}
    names = _after_env_sh(active["entrance"], active["user"], {}).keys() - of_any_shell
    return {name: escape(job[name]) for name in sorted(names) if name in job}


def _after_env_sh(entrance: str, user: str, variables: Mapping[str, str]) -> dict[str, str]:
    done = commands.run(with_stack(entrance, ["/usr/bin/env", "-0"]), user=user, env=variables)
    if done.returncode:
        raise Refusal(f"{entrance}/env.sh fails.", done.stderr.strip(), "Run rankzero.stack.site.")
    return shells.read_variables(done.stdout.split("\0"))


def with_stack(entrance: str, command: Sequence[str]) -> list[str]:
    return ["/bin/sh", "-c", f'. {entrance}/env.sh && exec "$@"', "sh", *command]
