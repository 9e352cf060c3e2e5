"""What a user's real shell makes of the environment, and which start-up line is responsible."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .._base.errors import Refusal
from . import accounts, commands

LOGIN, SSH_COMMAND = "login shell", "ssh command"
TIME_LIMIT = 30.0

_PAM_FILES = ("/etc/environment", "/etc/default/locale")
_PAM_LINE = re.compile(r"""\s*(?:export )?(\w+)=["']?([^#]*?)["']?(?:#.*)?""")
_LARGEST_ANSWER = 16 * 1024 * 1024

# Before every command, note the variables that the command before it changed. A change inside a function,
# such as `module load` or `conda activate`, is laid to the line that called it.
_WATCH = r"""
declare -A __seen
__watch() {
    local __name __frame=1
    [[ $BASH_SUBSHELL == 0 ]] || return 0
    for __name in $__names; do
        if [[ ${!__name-} != "${__seen[$__name]-}" ]]; then
            __seen[$__name]=${!__name-}
            builtin printf '%s\0' "$__name" "${!__name-}" "${__file-}" "${__line-0}" >> "$__answer"
        fi
    done
    while [[ ${FUNCNAME[__frame]-source} != source ]]; do __frame=$((__frame + 1)); done
    __file=${BASH_SOURCE[__frame]-} __line=${BASH_LINENO[__frame - 1]-0}
}
set -T
trap __watch DEBUG
"""
_START_UP = {
    LOGIN: """. /etc/profile
        for __own in ~/.bash_profile ~/.bash_login ~/.profile; do if [ -r "$__own" ]; then . "$__own"; break; fi; done
        :""",
    SSH_COMMAND: ". /etc/bash.bashrc; . ~/.bashrc; :",
}


@dataclass(frozen=True)
class Origin:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def environment(user: str, session: str) -> dict[str, str]:
    """At the first prompt after `ssh host`, or in `ssh host command` and so in a remote rank."""
    account = account_of(user)
    shell = account.pw_shell or "/bin/sh"
    name = os.path.basename(shell)
    arguments = [f"-{name}", "-i"] if session == LOGIN else [name]
    fields = _ask(account, session, shell, arguments, lambda answer: f"exec /usr/bin/env -0 >> {answer}")
    if not fields:
        raise Refusal(
            f"The {session} of {user} runs no command.",
            f"{shell} ended first: it is no shell, or a start-up file exits or starts another program.",
            f"Try `ssh {user}@HOST env`, and correct the account's shell or the start-up file.",
        )
    return {name: value for name, value in read_variables(fields).items() if (name, value) != ("HISTFILE", "")}


def read_variables(fields: Iterable[str]) -> dict[str, str]:
    """From what `env -0` prints, split at its NULs."""
    return dict(field.partition("=")[::2] for field in fields if field)


def origins(user: str, session: str, variables: Sequence[str]) -> dict[tuple[str, str], Origin]:
    """For each (variable, folder in it), the start-up line that last added it.

    sshd's own PATH has no origin. Of shells other than bash, only what PAM sets has one.
    """
    account = account_of(user)
    found = {
        (name, folder): origin
        for name, value, origin in _pam_settings()
        if name in variables
        for folder in value.split(":")
    }
    if os.path.basename(account.pw_shell) != "bash":
        return found
    arguments = ["bash", "--noprofile", "--norc", *(["-i"] if session == LOGIN else [])]
    script = f"__names='{' '.join(variables)}'\n{_WATCH}{_START_UP[session]}"
    fields = _ask(account, session, account.pw_shell, arguments, lambda answer: f"__answer={answer} {script}")
    before: dict[str, list[str]] = {}
    for name, value, file, line in zip(*[iter(fields)] * 4):
        old, new = before.get(name, []), value.split(":")
        for folder in new:
            if file and folder and new.count(folder) > old.count(folder):
                found[name, folder] = Origin(file, int(line))
        before[name] = new
    return found


def account_of(user: str) -> pwd.struct_passwd:
    account = accounts.require(user)
    if os.geteuid() not in (0, account.pw_uid):
        raise Refusal(f"Cannot act as {user}.", "Only root can act as another user.", "Run with sudo, or as that user.")
    return account


def _pam_settings() -> list[tuple[str, str, Origin]]:
    settings = []
    for file in _PAM_FILES:
        with contextlib.suppress(OSError), open(file, "rb") as lines:
            for number, line in enumerate(lines, 1):
                if setting := _PAM_LINE.fullmatch(os.fsdecode(line).rstrip("\n")):
                    settings.append((setting[1], setting[2], Origin(file, number)))
    return settings


def _from_sshd(account: pwd.struct_passwd, session: str) -> dict[str, str]:
    """What sshd and PAM hand to the shell. SSH_CLIENT is what makes bash read its rc files for a command."""
    if account.pw_uid == 0:
        path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    elif os.path.exists("/etc/debian_version"):
        path = "/usr/local/bin:/usr/bin:/bin:/usr/games"
    else:
        path = "/usr/local/bin:/usr/bin:/usr/local/sbin:/usr/sbin"
    return {
        "PATH": path,
        "USER": account.pw_name,
        "LOGNAME": account.pw_name,
        "HOME": account.pw_dir,
        "SHELL": account.pw_shell,
        "SSH_CLIENT": "127.0.0.1 0 22",
        "SSH_CONNECTION": "127.0.0.1 0 127.0.0.1 22",
        # Setting HISTFILESIZE, as most rc files do, would trim the user's history.
        **({"TERM": "dumb", "HISTFILE": ""} if session == LOGIN else {}),
        **{name: value for name, value, __ in _pam_settings()},
    }


def _ask(
    account: pwd.struct_passwd, session: str, shell: str, arguments: list[str], script: Callable[[str], str]
) -> list[str]:
    """Run `script(file)` and return the NUL-ended fields that it appends to the file, where no chatter reaches."""
    with tempfile.NamedTemporaryFile(prefix="rankzero-", dir="/tmp") as answer:
        os.fchown(answer.fileno(), account.pw_uid, -1)
        try:
            process = subprocess.Popen(
                [*arguments, "-c", script(answer.name)],
                executable=shell,
                env=_from_sshd(account, session),
                cwd=account.pw_dir if os.access(account.pw_dir, os.X_OK) else "/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                **commands.as_user(account.pw_name),
            )
        except OSError as error:
            raise Refusal(f"The shell of {account.pw_name} does not start.", str(error), "Correct it: chsh.") from None
        try:
            process.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise Refusal(
                f"The {session} of {account.pw_name} did not start within {TIME_LIMIT:g} s.",
                "A start-up file waits or loops.",
                "Find the line with `bash -lixc true` as that user, and remove it.",
            ) from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # also what the start-up files left in the background
            process.wait()
        return os.fsdecode(answer.read(_LARGEST_ANSWER)).split("\0")[:-1]
