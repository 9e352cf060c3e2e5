"""Starts a program on the hosts of a proof, within a time limit."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .._prefix import sessions
from .._system import commands, hardware
from .clusters import Cluster

_TIMED_OUT = (124, 137, -9)
_MOST_OUTPUT = 256 << 20
# Tells the ranks where they are, and says so if one fails by itself. The launcher then kills the others.
_WATCH = (
    f'export RANKZERO_MACHINE="{hardware.MACHINE}"; '
    '"$@" || { status=$?; echo; echo "FAILED $RANKZERO_MACHINE $status"; exit $status; }'
)


@dataclass(frozen=True)
class JobOutcome:
    status: int
    stdout: str
    stderr: str

    @property
    def timed_out(self) -> bool:
        return self.status in _TIMED_OUT


class Runner:
    def __init__(self, cluster: Cluster, entrance: str, seconds: int) -> None:
        self._cluster, self._entrance, self._seconds = cluster, entrance, seconds

    def mpi(self, slots: Mapping[str, int], command: Sequence[str]) -> JobOutcome:
        return self._run(self._cluster.launch(slots, self._watched(command)))

    def torchrun(self, slots: Mapping[str, int], port: int, script: Sequence[str]) -> JobOutcome:
        """One torchrun on each host, as people start it. They meet on the first."""
        master = self._cluster.addresses[next(iter(slots))]
        torchrun = ["torchrun", f"--nnodes={len(slots)}", f"--master_addr={master}", f"--master_port={port}"]

        def on(number: int, host: str) -> JobOutcome:
            command = self._watched([*torchrun, f"--node_rank={number}", f"--nproc_per_node={slots[host]}", *script])
            return self._run(self._cluster.on(host, sessions.with_stack(self._entrance, command)))

        with ThreadPoolExecutor(len(slots)) as pool:
            outcomes = list(pool.map(on, range(len(slots)), slots))
        outcomes.sort(key=lambda each: (each.status == 0, each.timed_out))  # a crash makes the others time out
        stdout, stderr = "".join(each.stdout for each in outcomes), "".join(each.stderr for each in outcomes)
        return JobOutcome(outcomes[0].status, stdout, stderr)

    def _watched(self, command: Sequence[str]) -> list[str]:
        """With a limit of its own, so that it ends even on a host that can no longer be reached."""
        limit = ["timeout", "--foreground", "-k", "5", str(self._seconds + 10)]
        return ["env", f"RANKZERO_PROOF={self._cluster.mark}", "/bin/sh", "-c", _WATCH, "sh", *limit, *command]

    def _run(self, command: Sequence[str]) -> JobOutcome:
        """Into files: an ssh that outlives its launcher would hold a pipe open for as long as its host is gone."""
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            status = subprocess.call(
                ["timeout", "-k", "5", str(self._seconds), *command],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=self._cluster.environment,
                cwd="/",
                **commands.as_user(self._cluster.user),
            )
            return JobOutcome(
                status, *(os.fsdecode(os.pread(each.fileno(), _MOST_OUTPUT, 0)) for each in (stdout, stderr))
            )
