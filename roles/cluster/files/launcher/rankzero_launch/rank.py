"""Runs the user's program as one rank, and says where it was if it fails."""

from __future__ import annotations

import contextlib
import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NoReturn

from . import job, meeting, network, threads, variables
from .variables import Place

_PLACE = {
    "mpich": ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    "openmpi": tuple(f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")),
}
# A launcher sends these to the whole process group, so the program gets them too. We stay until it has ended.
_FOR_THE_PROGRAM = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGABRT")
_SECONDS_FOR_LAST_WORDS = 1  # the other ranks may be printing the error that explains this one
_CANNOT_START = 127


def main() -> NoReturn:
    environment = variables.without_outer_rank(variables.at_start())
    own_job = job.from_text(environment[job.VARIABLE])
    environment = {**own_job.users_choices, **environment}
    place = _place(own_job.family, environment)
    with contextlib.ExitStack() as claims:
        # Lightning takes a rank for a sign that its workers have been started already.
        if place.size > 1:
            environment = variables.for_rank(environment, place, _defaults(own_job, place, claims))
        was_signalled = _outlive_signals()
        status = _run(sys.argv[1:], own_job.folder, environment, place)
    if status and place.size > 1 and not was_signalled:
        ending = f"ended with status {status}" if status > 0 else f"was killed by signal {-status}"
        _say(place, ending)
        if own_job.ends_with_first_failure:
            _ask_hydra_to_end_the_job(environment, status)
    _end_like_the_program(status)


def _place(family: str, environment: Mapping[str, str]) -> Place:
    if all(name in environment for name in _PLACE[family]):
        return Place(*(int(environment[name]) for name in _PLACE[family]))
    return Place(0, 1, 0, 1)  # Hydra's -pmi-port tells nothing but MPI_Init


def _defaults(own_job: job.Job, place: Place, claims: contextlib.ExitStack) -> dict[str, str]:
    # Our parent is the launcher's daemon, which has all the cores that the job has here.
    found = {"OMP_NUM_THREADS": str(threads.for_each_of(place.local_size, threads.cores_of(os.getppid())))}
    if own_job.meeting is None:
        return found
    own_port = 0
    try:
        if place.rank == 0:
            own_port, claim = network.claim_port(own_job.ports)
            claims.enter_context(claim)
    except OSError as error:
        _say(place, f"has no MASTER_PORT to give: {error}")
    try:
        answer = meeting.attend(own_job.meeting, place, own_port)
    except OSError as error:
        _say(place, f"gets no MASTER_ADDR and MASTER_PORT: {error}")
        return found
    found |= {"MASTER_ADDR": answer.master_address, "GROUP_RANK": str(answer.host_number)}
    if answer.master_port:
        found["MASTER_PORT"] = str(answer.master_port)
    # With this, Lightning takes our address and port, and not rank 0's host name, which the others may not know.
    found["TORCHELASTIC_RUN_ID"] = f"mpiexec-{own_job.meeting.job}"
    # Gloo would take the address of the host's own name, which is often a loopback address.
    for interface, address in network.addresses().items():
        if address == answer.own_address and place.size > place.local_size:
            found["GLOO_SOCKET_IFNAME"] = interface
    return found


def _outlive_signals() -> list[int]:
    """Returns the list in which they will be noted."""
    received: list[int] = []
    for name in _FOR_THE_PROGRAM:
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:  # as under nohup; the program inherits that
            signal.signal(signal.Signals[name], lambda number, frame: received.append(number))
    return received


def _run(command: Sequence[str], folder: str, environment: Mapping[str, str], place: Place) -> int:
    try:
        os.chdir(folder or os.curdir)
    except OSError as error:
        _say(place, f"cannot work in {folder}: {error.strerror}")
        return _CANNOT_START
    # Open MPI also looks for a program in the working folder.
    program = shutil.which(command[0], path=f"{environment.get('PATH', os.defpath)}:.") or command[0]
    try:
        try:
            # The descriptors stay open: one of them is MPI's line to the launcher.
            return subprocess.call(command, executable=program, env=environment, close_fds=False)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            return subprocess.call(["/bin/sh", program, *command[1:]], env=environment, close_fds=False)  # has no #!
    except OSError as error:
        _say(place, f"cannot start {command[0]}: {error.strerror}")
        return _CANNOT_START


def _say(place: Place, text: str) -> None:
    os.write(2, os.fsencode(f"mpiexec: Rank {place.rank} on {network.host_name()} {text}.\n"))


def _ask_hydra_to_end_the_job(environment: Mapping[str, str], status: int) -> None:
    """Left alone, Hydra waits for ever for a rank that died before MPI_Init. After MPI_Finalize, the line is closed."""
    time.sleep(_SECONDS_FOR_LAST_WORDS)
    with contextlib.suppress(OSError):
        os.write(int(environment["PMI_FD"]), f"cmd=abort exitcode={status if status > 0 else 128 - status}\n".encode())


def _end_like_the_program(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core file would replace the program's
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)
