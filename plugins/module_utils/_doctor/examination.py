"""Examines one host, and changes nothing."""

from __future__ import annotations

import platform
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from .._base.errors import Refusal
from .._base.paths import escape_all
from .._system import shells
from . import context_checks, contexts, host_checks
from .examined_host import ExaminedHost
from .model import ERROR, SEVERITIES, Context, Finding, Winner


def examine(user: str, prefix: str) -> dict[str, Any]:
    """The host's part of the report, with every text escaped."""
    shells.account_of(user)
    host = ExaminedHost(user, prefix)
    findings = []
    sessions = {}
    for session in (shells.LOGIN, shells.SSH_COMMAND):
        try:
            sessions[session] = contexts.of_session(host, session)
        except Refusal as refusal:
            findings.append(Finding("broken-shell", ERROR, refusal.problem, refusal.cause, refusal.remedy, (session,)))
    everywhere = list(sessions.values())
    if everywhere:
        everywhere += [contexts.of_conda(host, everywhere[0], root) for root in host.conda_environments]
    findings += _merged((finding, context) for context in everywhere for finding in context_checks.check(host, context))
    if len(sessions) == 2:
        findings += context_checks.sessions_differ(sessions[shells.LOGIN], sessions[shells.SSH_COMMAND])
    findings += host_checks.check(host, list(sessions.values()))
    report = {
        "user": user,
        "platform": f"{platform.machine()}, glibc {platform.libc_ver()[1]}",
        "contexts": [{"name": each.name, "winners": [_row(winner) for winner in each.winners]} for each in everywhere],
        "findings": [asdict(each) for each in sorted(findings, key=lambda each: SEVERITIES.index(each.severity))],
    }
    return dict(escape_all(report))


def _merged(found: Iterable[tuple[Finding, Context]]) -> list[Finding]:
    """A fault that shows in several contexts is one finding."""
    places: dict[Finding, list[str]] = {}
    for finding, context in found:
        places.setdefault(finding, []).append(context.name)
    return [replace(finding, where=tuple(names)) for finding, names in places.items()]


def _row(winner: Winner) -> dict[str, str]:
    software = winner.software
    what = {"kind": software.kind, "version": software.version, "owner": software.owner}
    return {"role": winner.role, "name": winner.name, "path": winner.path, **what, "why": winner.why}
