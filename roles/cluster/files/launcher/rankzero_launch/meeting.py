"""Where the ranks learn the address and the port of rank 0, and the number of their host.

Only the MPI's launcher knows which host gets rank 0, and only that host knows which of its ports is free. So a small
server runs beside the launcher. Every rank reports to it, and gets its answer once all have.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import time
from typing import NamedTuple

from . import network
from .variables import Place

_THIS_HOST = ""
_ANSWER_SECONDS = 5
_SECONDS_FOR_ALL_TO_REPORT = 120


class Meeting(NamedTuple):
    addresses: list[str]
    port: int
    job: str  # another host may have one of these addresses too, and a job of its own there


class Answer(NamedTuple):
    master_address: str
    master_port: int
    host_number: int  # in the order of the hosts' first ranks
    own_address: str  # by which the asking host reaches the others


def open_beside_launcher(ports: str) -> Meeting:
    """Forks the server. It lives as long as this process, which goes on to become the launcher."""
    port, claim = network.claim_port(ports)
    meeting, launcher = Meeting(list(network.addresses().values()), port, os.urandom(8).hex()), os.getpid()
    with claim, socket.create_server(("", port), backlog=socket.SOMAXCONN) as listener:
        if os.fork() == 0:
            try:
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the launcher
                os.closerange(0, 3)  # whoever reads the job's output must not wait for us
                _serve(listener, meeting.job, launcher)
            finally:
                os._exit(0)
    return meeting


def attend(meeting: Meeting, place: Place, own_port: int) -> Answer:
    """Only rank 0 brings a port. No connection stays open, since a job may have more ranks than a process files."""
    began, addresses = time.monotonic(), list(meeting.addresses)
    while addresses:
        try:
            if answer := _ask(addresses[0], meeting.port, [meeting.job, place.rank, place.size, own_port]):
                return answer
        except (OSError, ValueError):
            addresses.pop(0)
        waited = time.monotonic() - began
        if waited > _SECONDS_FOR_ALL_TO_REPORT:
            raise OSError("not all ranks have reported to mpiexec")
        time.sleep(min(0.02 + waited / 10, 1))
    raise OSError(f"mpiexec does not answer on port {meeting.port} of {', '.join(meeting.addresses)}")


def _ask(address: str, port: int, report: list[object]) -> Answer | None:
    with socket.create_connection((address, port), _ANSWER_SECONDS) as connection:
        connection.sendall(json.dumps(report).encode() + b"\n")
        answer = json.loads(connection.makefile("rb").readline(200))
        return Answer(*answer) if answer else None


def _serve(listener: socket.socket, job: str, launcher: int) -> None:
    address_of: dict[int, str] = {}
    master_port = 0
    listener.settimeout(0.2)
    while os.getppid() == launcher:
        # Nobody came, or it was no rank of ours.
        with contextlib.suppress(OSError, ValueError, TypeError), listener.accept()[0] as connection:
            connection.settimeout(1)
            its_job, rank, size, its_port = json.loads(connection.makefile("rb").readline(200))
            if its_job != job:
                continue
            here, there = connection.getsockname()[0], connection.getpeername()[0]
            address_of.setdefault(rank, _THIS_HOST if there == here else there)
            master_port = master_port or its_port
            answer = None
            if len(address_of) >= size:
                hosts = list(dict.fromkeys(address_of[each] for each in sorted(address_of)))
                # If rank 0 is on this host, each rank finds it where it has found us.
                master_address = here if hosts[0] == _THIS_HOST else hosts[0]
                answer = Answer(master_address, master_port, hosts.index(address_of[rank]), there)
            connection.sendall(json.dumps(answer).encode() + b"\n")
