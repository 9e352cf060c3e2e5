"""What the stack puts outside its prefix on request: a file in the user's own environment, and the components'."""

from __future__ import annotations

from ...module_utils._model.changes import Entry
from ...module_utils._model.layout import GENERATION_VARIABLE
from ...module_utils._model.planned_host import PlannedHost
from .._components.base import Installed
from .._purge.policy import PURGE, PurgePlan
from .._stack.shell_environment import HEADER
from .._stack.stack import Stack

# A job stays with the generation whose env.sh it sourced.
_PINNED = (
    "import os, sys; pinned = os.path.realpath(os.environ.get({variable!r}, os.devnull) + '/python/{inside}'); "
    "os.path.isdir(pinned) and pinned != os.path.realpath({active!r}) and sys.path.append(pinned)\n"
)


def entries(host: PlannedHost, stack: Stack, purge: PurgePlan) -> list[Entry]:
    found = _in_user_env(host, stack)
    for component in stack.components:
        found += component.external_files(_installed(component.name, host, stack, purge))
    return found


def check(host: PlannedHost, stack: Stack, purge: PurgePlan) -> None:
    parts = (part for decision in purge.decisions if decision.action != PURGE for part in decision.parts)
    staying = sorted(path for part in parts for path in (*part.paths, *part.libraries))
    with host.named_in_refusals():
        for component in stack.components:
            component.check_external_files(_installed(component.name, host, stack, purge), staying)


def python_site(stack: Stack) -> str:
    """The folder of packages that the stack adds to the user's own environment; empty if there is none."""
    if not (stack.target.user_env and stack.environment):
        return ""
    return f"{stack.environment.path}/lib/python{stack.environment.version}/site-packages"


def _installed(name: str, host: PlannedHost, stack: Stack, purge: PurgePlan) -> Installed:
    home, family = stack.folders.get(name, ""), stack.target.distribution.family
    return Installed(host.settings, home, stack.versions, family, purge.remaining_sonames)


def _in_user_env(host: PlannedHost, stack: Stack) -> list[Entry]:
    """Python searches a folder that a .pth file names after the environment's own, so those packages win."""
    if not (site := python_site(stack)):
        return []
    inside = site.removeprefix(f"{stack.folders['python']}/")
    text = HEADER + _PINNED.format(variable=GENERATION_VARIABLE, inside=inside, active=site) + f"{site}\n"
    return [Entry("file", f"{stack.target.user_env['site']}/rankzero.pth", text, owner=host.facts["user_env_owner"])]
