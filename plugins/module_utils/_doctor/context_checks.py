"""Faults in what wins in one shell or conda environment."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .._base.errors import Refusal
from .._base.paths import within
from .._loader import trace
from .examined_host import ExaminedHost
from .model import (
    COMPILER,
    CONDA,
    ERROR,
    HEADERS,
    LAUNCHER,
    LIBRARY,
    PRELOAD,
    PROTOC,
    WARNING,
    Context,
    Finding,
    Winner,
)

_ONE_MPI = "Put one MPI first in PATH, LD_LIBRARY_PATH and each group of alternatives; or run rankzero.stack.site."


def check(host: ExaminedHost, context: Context) -> Iterator[Finding]:
    yield from context.faults
    yield from _missing_libraries(host, context)
    yield from _mixed_mpi(host, context)
    yield from _protoc_against_headers(context)
    yield from _opal_prefix(host, context)


def sessions_differ(login: Context, ssh: Context) -> Iterator[Finding]:
    typed, remote = login.winner(LAUNCHER), ssh.winner(LAUNCHER)
    if typed and (remote is None or typed.software.differs(remote.software)):
        yield Finding(
            "sessions-differ",
            WARNING,
            f"In a login shell {typed}; in an ssh command, as for remote ranks, {remote or 'there is none'}.",
            f"Only a login shell gets it, through {typed.why}.",
            "Set PATH at the top of ~/.bashrc, above the line that returns; or run rankzero.stack.site.",
        )


def _missing_libraries(host: ExaminedHost, context: Context) -> Iterator[Finding]:
    seen = set()
    for program in context.winners:
        real = os.path.realpath(program.path)
        if (
            program.role not in (LAUNCHER, COMPILER, PROTOC)
            or real in seen
            or (context.conda and program.route != CONDA)
        ):
            continue
        seen.add(real)
        try:
            loaded = trace.libraries(program.path, host.loader_variables(context), host.user)
        except Refusal:  # most compiler wrappers are scripts
            continue
        if missing := [soname for soname, path in loaded.items() if path is None]:
            yield Finding(
                "missing-library",
                _severity(context),
                f"{program.path} does not start.",
                f"The loader does not find {', '.join(missing)}.",
                "Install the library, or list its folder in /etc/ld.so.conf.d and run `sudo ldconfig`.",
            )


def _mixed_mpi(host: ExaminedHost, context: Context) -> Iterator[Finding]:
    """One finding at most: the gravest partner that does not fit the launcher."""
    launcher = context.winner(LAUNCHER)
    if launcher is None:
        return
    misfits = [
        (severity, other)
        for other in context.winners
        if other.software.kind != "protobuf" and launcher.software.differs(other.software)
        if (severity := _gravity(host, context, launcher, other))
    ]
    if misfits:
        severity, other = min(misfits, key=lambda misfit: misfit[0] != ERROR)
        yield Finding(
            "mixed-mpi",
            severity,
            f"{launcher}, but {other}.",
            f"{launcher.name} comes through {launcher.why}; {other.name} through {other.why}.",
            "Install the launcher and the library from one package." if context.conda else _ONE_MPI,
        )


def _gravity(host: ExaminedHost, context: Context, launcher: Winner, other: Winner) -> str | None:
    """An error if programs built for this launcher get `other`; a warning if only some programs do."""
    # MPICH keeps its launcher's protocol and its ABI from one version to the next.
    worst = WARNING if launcher.software.kind == other.software.kind == "mpich" else ERROR
    if context.conda:
        if CONDA not in (launcher.route, other.route):
            return None  # the login shell's own affair
        return worst if other.route == CONDA else WARNING if other.role == COMPILER else None
    if other.role != LIBRARY or other.route == PRELOAD:
        return worst
    of_launcher = host.sonames_beside(launcher.path)
    if other.name not in (*of_launcher, "libmpi.so") and of_launcher:
        return None  # a runtime that only its own programs ask for
    if host.is_ours(launcher.path):
        return WARNING  # the stack's programs carry DT_RPATH, which beats both routes
    if other.route == "LD_LIBRARY_PATH" or not of_launcher:
        return worst
    return worst if other.name in of_launcher and host.relies_on_cache(launcher.path) else WARNING


def _protoc_against_headers(context: Context) -> Iterator[Finding]:
    protoc, headers = context.winner(PROTOC), context.winner(HEADERS)
    if protoc is None or headers is None or (context.conda and CONDA not in (protoc.route, headers.route)):
        return
    if protoc.software.differs(headers.software):
        # Before version 22, generated code fits the headers of any patch release.
        ours, theirs = protoc.software.version.split("."), headers.software.version.split(".")
        tolerated = ours[:2] == theirs[:2] and ours[0] in ("2", "3")
        yield Finding(
            "protoc-headers",
            WARNING if tolerated else _severity(context),
            f"{protoc}, but the headers are {headers.software} ({headers.path}). Generated code may not compile.",
            f"protoc comes through {protoc.why}; the headers through {headers.why}.",
            "Put the include folder of that protoc first in CPLUS_INCLUDE_PATH, or remove one of the two copies.",
        )


def _opal_prefix(host: ExaminedHost, context: Context) -> Iterator[Finding]:
    value, launcher = context.variables.get("OPAL_PREFIX"), context.winner(LAUNCHER)
    misled = launcher is not None and launcher.software.kind == "openmpi"
    if not value or (context.conda and not (launcher and misled and launcher.route == CONDA)):
        return
    real, origin = host.disk.resolve(value), context.origins.get(("OPAL_PREFIX", value), "A start-up file")
    if launcher and host.is_ours(launcher.path) and (host.is_ours(value) or host.is_ours(origin)):
        return  # the stack has set it for its own launcher, which is a script in another folder
    if launcher and misled and real and within(os.path.realpath(launcher.path), os.path.realpath(f"{real}/bin")):
        return
    state = f"but {launcher}" if launcher else "but there is no launcher in PATH"
    yield Finding(
        "opal-prefix",
        _severity(context) if misled else WARNING,
        f"OPAL_PREFIX is {value}, {state if real else 'which does not exist'}. Open MPI seeks its files there.",
        f"{origin} sets it.",
        "Remove that line, or put the bin folder of that Open MPI first in PATH.",
    )


def _severity(context: Context) -> str:
    """An environment that may never be activated does not fail the host for what it gets from outside."""
    return WARNING if context.conda else ERROR
