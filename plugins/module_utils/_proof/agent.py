"""What each host does around a proof. It is sent there as text, so it imports nothing of the collection."""

# pylint: disable=ansible-bad-function  # it is no module, and answers on its standard output
from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_CONNECT_SECONDS = 3


def sweep(mark: str) -> int:
    """Kill what a proof left behind: this user's processes with its mark in their environment or command line."""
    killed = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            text = (process / "environ").read_bytes() + (process / "cmdline").read_bytes()
            if process.stat().st_uid == os.getuid() and mark.encode() in text:
                os.kill(int(process.name), signal.SIGKILL)
                killed += 1
    return killed


def call(command: Sequence[str]) -> list[str]:
    """What it printed, and what it complained of."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return [os.fsdecode(done.stdout), os.fsdecode(done.stderr)]


def reach(ports: Sequence[int]) -> dict[str, str]:
    """Say on which of `ports` this host listens, read where the others do, and return who could not be reached."""
    listeners = []
    for port in ports:
        with contextlib.suppress(OSError):
            listeners.append(socket.create_server(("", port), backlog=4096))
    print("\nLISTENING", json.dumps([each.getsockname()[1] for each in listeners]), flush=True)
    peers = json.loads(sys.stdin.readline())
    attempts = [(name, address, port) for name, (address, open_ports) in peers.items() for port in open_ports]
    with ThreadPoolExecutor(128) as pool:
        failures = list(pool.map(lambda attempt: _failure(*attempt[1:]), attempts))
    print("\nTRIED null", flush=True)
    sys.stdin.readline()  # the others may still be trying this host
    return {name: failure for (name, __, __), failure in reversed(list(zip(attempts, failures))) if failure}


def _failure(address: str, port: int) -> str:
    try:
        socket.create_connection((address, port), _CONNECT_SECONDS).close()
    except OSError as error:
        return f"{address} port {port}: {error.strerror or error}"
    return ""
