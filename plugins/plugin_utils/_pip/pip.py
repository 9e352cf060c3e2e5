"""Has the pinned pip choose files for a host's platform, with the controller's pip configuration."""

from __future__ import annotations

import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from ...module_utils._base import addresses
from ...module_utils._base.errors import Refusal
from .._store import credentials
from .._store.store import Store
from .._variables.readers import Unfit
from . import pinned_pip, requirement_lines
from .declarations import UNKNOWN_VERSION

_PROBLEM = "pip could not download what the stack needs."
_REMEDY = "Check the versions that you set, and that `pip download` works on the controller."
# In an NGC image, this pins the image's own packages. Those are never replaced anyway, and the stack's are others.
_NGC_CONSTRAINTS = "/etc/pip/constraint.txt"


@dataclass(frozen=True)
class Target:
    arch: str
    glibc: str
    python: str  # such as 3.11
    patch: int = 0  # of that Python

    @property
    def markers(self) -> dict[str, str]:
        return {
            "os_name": "posix",
            "sys_platform": "linux",
            "platform_system": "Linux",
            "platform_machine": self.arch,
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "python_version": self.python,
            "python_full_version": f"{self.python}.{self.patch}",
        }

    @property
    def options(self) -> list[str]:
        newest = int(self.glibc.split(".")[1])
        tags = [*(f"manylinux_2_{minor}" for minor in range(newest, 16, -1)), "manylinux2014", "manylinux1", "linux"]
        platforms = [f"--platform={tag}_{self.arch}" for tag in tags]
        return ["--implementation=cp", f"--python-version={self.python}.{self.patch}", *platforms]


@dataclass(frozen=True)
class Link:
    """A wheel, a source archive, a folder or a repository that pip considers."""

    name: str  # empty for a line that has none
    url: str  # it may have a credential
    file: str
    sha256: str  # if the index or the address tells it
    is_direct: bool  # whether a requirement has this address
    root: str  # the address or the name of the argument that led to it


@dataclass(frozen=True)
class Choice:
    link: Link
    version: str
    requires: list[str]
    extras: list[str]


@dataclass(frozen=True)
class Demand:
    """One of the requirements that pip could not meet together."""

    name: str
    text: str  # such as torch==2.1.0
    by: str  # such as "torchaudio 2.1.0"; empty for an argument
    root: str
    constraint: str


class Unresolved(Refusal):
    def __init__(self, demands: Sequence[Demand], cause: str) -> None:
        super().__init__(_PROBLEM, cause, _REMEDY)
        self.demands = demands


# Gives a link's metadata, or nothing if that takes the file. The path is the file, once pip has downloaded it.
Describe = Callable[[Link, "Path | None"], str]


class Pip:
    def __init__(self, store: Store, scratch: Path, only_looks: bool = False) -> None:
        """Downloads stay in `scratch`. With `only_looks`, nothing is written anywhere else."""
        self._store, self._scratch, self._only_looks = store, scratch, only_looks

    def choose(
        self,
        target: Target,
        arguments: Sequence[str],
        describe: Describe,
        preferred: Collection[str] = (),
        whole_files: bool = False,
    ) -> list[Choice]:
        """Files whose name or digest is `preferred` come before newer releases."""
        options = ["--no-input", "--disable-pip-version-check", "--progress-bar=off", f"--dest={self._scratch}"]
        if self._only_looks:  # it then reads a part of a wheel, where the index does not serve its metadata
            options += ["--no-cache-dir", "--use-feature=fast-deps"]
        orders = {
            "pip": str(self._folder),
            "arguments": [*options, *target.options, *map(_with_credential, arguments)],
            "markers": target.markers,
            "preferred": list(preferred),
            "whole_files": whole_files,
            "unknown_version": UNKNOWN_VERSION,
        }
        conversation = _Conversation(describe)
        status, output = self._run(orders, conversation)
        if status:
            shown = credentials.hidden(requirement_lines.unexpanded(output, " ".join(filter(_is_option, arguments))))
            raise _failure(shown, conversation.demands)
        return conversation.choices

    @functools.cached_property
    def _folder(self) -> Path:
        return pinned_pip.unpacked(self._store, self._scratch, keeps=not self._only_looks)

    def _run(self, orders: dict[str, Any], conversation: _Conversation) -> tuple[int, str]:
        # -P keeps this folder, and this file's name, off the script's module path.
        script = [sys.executable, "-P", str(Path(__file__).with_name("pip_for_host.py"))]
        # The system's temporary folder may be too small for PyTorch.
        variables = {**os.environ, "TMPDIR": str(self._scratch)}
        leaves_store_alone = self._only_looks and self._folder.is_relative_to(self._store.root)
        variables["PYTHONDONTWRITEBYTECODE"] = "1" if leaves_store_alone else ""
        if variables.get("PIP_CONSTRAINT") == _NGC_CONSTRAINTS:
            del variables["PIP_CONSTRAINT"]
        with tempfile.TemporaryFile() as output:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": output}
            with subprocess.Popen(script, env=variables, text=True, bufsize=1, **pipes) as process:
                to_pip = cast(IO[str], process.stdin)
                to_pip.write(json.dumps(orders) + "\n")
                for line in process.stdout or ():
                    to_pip.write(json.dumps(conversation.answer(*json.loads(line))) + "\n")
            output.seek(0)
            return process.returncode, output.read().decode(errors="replace")


class _Conversation:
    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self.choices: list[Choice] = []
        self.demands: list[Demand] = []

    def answer(self, question: str, details: dict[str, Any]) -> str:
        if question == "demand":
            self.demands.append(Demand(**details))
            return ""
        link = Link(**details.pop("link"))
        if question == "chosen":
            self.choices.append(Choice(link, **details))
            return ""
        return self._describe(link, Path(details["downloaded"]) if details["downloaded"] else None)


def _is_option(argument: str) -> bool:
    return argument.startswith("--")


def _with_credential(argument: str) -> str:
    """pip never opens a git address: checkouts.py does."""
    for address in addresses.found(argument):
        if not address.startswith("git+"):
            argument = argument.replace(address, credentials.added(address, "python_requirements", "pytorch_index_url"))
    try:
        return requirement_lines.expanded(argument) if _is_option(argument) else argument
    except Unfit as unfit:
        raise Refusal(_PROBLEM, unfit.cause, unfit.remedy) from None


def _failure(output: str, demands: Sequence[Demand]) -> Refusal:
    output = re.sub(r"(\(from versions: )[^)]*((?:, [^,)]+){5}\))", r"\1...\2", output)
    errors = re.findall(r"(?m)^ *ERROR(?!: Exception:|: Ignored the following).*", output) or [output[-400:]]
    # To pip, an index that it cannot reach is one without releases.
    unreached = re.findall(r"(?m)^ *WARNING: (?:Retrying|40[13] Error|.*[Cc]onnect).*", output)[-1:]
    cause = " ".join(line.strip()[:400] for line in (*errors, *unreached))
    if re.search(r"\b40[13] (Client )?Error", output):
        remedy = "Give a valid credential in that address, in pip's configuration or in ~/.netrc. No lock holds one."
        return Refusal(_PROBLEM, cause, remedy)
    return Unresolved(demands, cause) if demands else Refusal(_PROBLEM, cause, _REMEDY)
