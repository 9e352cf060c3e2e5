"""Calls a function of a self-contained module on another host, by the way that the ranks take there."""

from __future__ import annotations

import contextlib
import json
import os
import pkgutil
import subprocess
import tempfile
from collections.abc import Callable
from typing import IO, Any, cast

from .._base.phrases import one_line
from .._system import commands
from .clusters import Cluster

_PYTHON = ("/usr/bin/python3", "-I", "-c", "import json, sys; exec(json.loads(sys.stdin.readline()))")
_SECONDS = 100


class Unanswered(Exception):
    """The message is what ssh, srun or Python said."""


class Call:
    def __init__(self, cluster: Cluster, host: str, function: Callable[..., object], *arguments: object) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        self._process = subprocess.Popen(
            ["timeout", "-k", "5", str(_SECONDS), *cluster.on(host, _PYTHON)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=cluster.environment,
            cwd="/",
            **commands.as_user(cluster.user),
        )
        package, __, module = function.__module__.rpartition(".")
        source = (pkgutil.get_data(package, f"{module}.py") or b"").decode()  # inspect's cache is not safe in threads
        self.send(f"{source}\nimport json\nprint('\\nRESULT', json.dumps({function.__name__}(*{arguments!r})))")

    def send(self, value: object) -> None:
        stdin = cast(IO[bytes], self._process.stdin)
        with contextlib.suppress(BrokenPipeError):  # `receive` tells why
            stdin.write(json.dumps(value).encode() + b"\n")
            stdin.flush()

    def receive(self, word: str) -> Any:
        """The value on the next line that starts with `word`. Start-up files may print other lines."""
        for line in self._process.stdout or ():
            if line.startswith(f"{word} ".encode()):
                return json.loads(line[len(word) :])
        self._process.wait()
        self._errors.seek(0)
        raise Unanswered(one_line(os.fsdecode(self._errors.read()), 500) or "It did not answer.")

    def result(self) -> Any:
        found = self.receive("RESULT")
        self._process.communicate()
        return found
