"""Asks the system's loader what a file would load. Nothing of the file, or of its libraries, is run."""

from __future__ import annotations

import functools
import os
import pwd
import re
import stat
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._base.errors import Refusal
from .._base.paths import escape, unescape
from .._system import commands, elf, shells

TIME_LIMIT = 30.0

_SYSTEM_PROGRAM = "/usr/bin/env"
_GLIBC_LOADERS = ("ld-linux", "ld64.so")
# Only these steer the search. Others make the loader run code (LD_AUDIT, LD_WARN) or write files (LD_DEBUG_OUTPUT).
_SEARCH_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "LD_HWCAP_MASK", "GLIBC_TUNABLES")
_LINE = re.compile(r"\t(?P<name>.+?)(?: => not found|(?: => (?P<path>.+?))? \((?P<address>0x[0-9a-f]+)\))\n", re.DOTALL)


def libraries(path: str, env: Mapping[str, str] | None = None, user: str | None = None) -> dict[str, str | None]:
    """Each soname that `path` needs, directly or not, with its real path, or None if the loader finds none.

    A static program needs none. Raises `Refusal` for a file that this host's loader cannot load.
    """
    path = os.path.join(os.getcwd(), path) if not os.path.isabs(path) else path
    described = _loadable(path)
    if not described.needed:
        return {}
    if described.interpreter and not described.soname:
        path = os.path.realpath(path)  # the kernel follows links before $ORIGIN is taken; dlopen does not
    found = _parse(_trace(path, env or {}, _tracer(path, user)))
    if described.interpreter and not os.path.exists(described.interpreter):
        found[described.interpreter] = None
    return found


def of_files(
    paths: Sequence[str], env: Mapping[str, str], user: str | None
) -> tuple[dict[str, dict[str, str | None] | None], dict[str, str]]:
    """The libraries of each file, or None; and for each None, the cause. All paths are escaped, in and out."""
    files: dict[str, dict[str, str | None] | None] = {}
    problems = {}
    for path in paths:
        try:
            files[path] = escaped(libraries(unescape(path), env, user))
        except Refusal as refusal:
            files[path], problems[path] = None, refusal.cause
    return files, problems


def escaped(found: Mapping[str, str | None]) -> dict[str, str | None]:
    return {escape(soname): real and escape(real) for soname, real in found.items()}


def lookup(soname: str, env: Mapping[str, str] | None = None, user: str | None = None) -> str | None:
    """The real path that a program with no search path of its own gets for `soname`."""
    return libraries(_SYSTEM_PROGRAM, {**(env or {}), "LD_PRELOAD": soname}, user).get(soname)


def preloaded(env: Mapping[str, str], user: str | None = None) -> dict[str, str | None]:
    """What even the plainest program loads: the C library, and what LD_PRELOAD and /etc/ld.so.preload add."""
    return libraries(_SYSTEM_PROGRAM, env, user)


def native_arch() -> str:
    return _system().arch


@functools.cache
def _system() -> elf.Elf:
    # Another C library's loader would ignore the request to trace, and run the file.
    program = elf.read(_SYSTEM_PROGRAM)
    if program is None or not os.path.basename(program.interpreter or "").startswith(_GLIBC_LOADERS):
        raise Refusal(
            "This host's loader is not supported.",
            f"{_SYSTEM_PROGRAM} is not linked against glibc.",
            "Use a distribution that is built on glibc.",
        )
    return program


def _loadable(path: str) -> elf.Elf:
    problem = f"Cannot tell what {escape(path)} loads."
    if not os.access(path, os.R_OK):
        raise Refusal(problem, "It does not exist, or cannot be read.", "Check the path, or run with sudo.")
    described = elf.read(path)
    if described is None:
        raise Refusal(problem, "It is no ELF file, or is cut short.", "Name a whole program or shared library.")
    if (described.arch, described.bits) != (_system().arch, _system().bits):
        cause = f"It is built for {described.arch} ({described.bits}-bit), and this host is {_system().arch}."
        raise Refusal(problem, cause, "Ask on a host of that architecture.")
    if described.audit:
        cause = f"It names the audit library {escape(described.audit[0])}, which the loader would run."
        raise Refusal(problem, cause, "If you trust both files, use ldd.")
    return described


def _tracer(path: str, user: str | None) -> str:
    """Who runs the loader. Never root on a file that another user could swap once it has been checked."""
    account = shells.account_of(user or pwd.getpwuid(os.geteuid()).pw_name)
    if account.pw_uid != 0:
        return account.pw_name
    return _other_writer(Path(path)) or _other_writer(Path(os.path.realpath(path))) or account.pw_name


def _other_writer(path: Path) -> str | None:
    """An unprivileged account to stand in for whoever, besides root, can change what `path` names."""
    for part in [*reversed(path.parents), path]:
        status = part.stat()
        if status.st_uid != 0:
            try:
                return pwd.getpwuid(status.st_uid).pw_name
            except KeyError:
                return "nobody"
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_folder and not status.st_mode & 0o011:
            return None  # no one else reaches what lies below
        shared = status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and status.st_gid != 0)
        if shared and not (is_folder and status.st_mode & stat.S_ISVTX):
            return "nobody"
    return None


def _trace(path: str, env: Mapping[str, str], user: str) -> str:
    search = {name: env[name] for name in _SEARCH_VARIABLES if name in env}
    problem = f"The loader cannot load {escape(path)} as {user}."
    try:
        # Unlike `--list`, this goes on after a missing library.
        command = [str(_system().interpreter), path]
        done = commands.run(command, user=user, env={**search, "LD_TRACE_LOADED_OBJECTS": "1"}, timeout=TIME_LIMIT)
    except subprocess.TimeoutExpired:
        cause = f"It gave no answer within {TIME_LIMIT:g} s."
        raise Refusal(problem, cause, "Look for a stale mount on the search path.") from None
    if done.returncode:
        cause = escape(done.stderr.strip()) or f"It ended with status {done.returncode}: a library may be cut short."
        raise Refusal(problem, cause, "Reinstall the damaged file, or make it readable.")
    return done.stdout


def _parse(output: str) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    loader = os.path.realpath(str(_system().interpreter))
    for line in _LINE.finditer(output):
        if not line["address"]:
            found[line["name"]] = None  # one requester that misses it is fatal, whatever another one finds
            continue
        real = os.path.realpath(os.path.join("/", line["path"] or line["name"]))
        if real != loader and os.path.exists(real):  # the kernel's vDSO is no file
            found.setdefault(line["name"], real)
    return found
