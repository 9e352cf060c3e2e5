"""What the stack puts outside its prefix on request: a file in the user's own environment, and protobuf in /usr."""

from __future__ import annotations

from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import within
from ...module_utils._model.changes import Entry
from ...module_utils._model.layout import GENERATION_VARIABLE
from .._purge.policy import PURGE, PurgePlan
from .._stack.planned_host import PlannedHost
from .._stack.shell_environment import HEADER
from .._stack.stack import Stack
from .._versions import catalog_protobuf

_LIBRARIES = ("libprotobuf", "libprotobuf-lite", "libprotoc")
# A job stays with the generation whose env.sh it sourced.
_PINNED = (
    "import os, sys; pinned = os.path.realpath(os.environ.get({variable!r}, os.devnull) + '/python/{inside}'); "
    "os.path.isdir(pinned) and pinned != os.path.realpath({active!r}) and sys.path.append(pinned)\n"
)


def entries(host: PlannedHost, stack: Stack, purge: PurgePlan) -> list[Entry]:
    return [*_in_own_python(host, stack), *_protobuf(host, stack, purge)]


def check(host: PlannedHost, stack: Stack, purge: PurgePlan) -> None:
    places = [entry.path for entry in _protobuf(host, stack, purge)]
    staying = (part for decision in purge.decisions if decision.action != PURGE for part in decision.parts)
    for path in sorted(path for part in staying for path in (*part.paths, *part.libraries)):
        if any(within(path, place) for place in places):
            raise Refusal(
                f"protobuf cannot go to {host.settings['protobuf_prefix']}.",
                f"{path} belongs to a copy that stays.",
                "See why with rankzero_conflicts: report, and let it go; or unset rankzero_protobuf_prefix.",
                host.name,
            )


def python_site(stack: Stack) -> str:
    """The folder of packages that the stack adds to the user's own environment; empty if there is none."""
    if not (stack.own_python and stack.environment):
        return ""
    return f"{stack.environment.path}/lib/python{stack.environment.version}/site-packages"


def _in_own_python(host: PlannedHost, stack: Stack) -> list[Entry]:
    """Python searches a folder that a .pth file names after the environment's own, so those packages win."""
    if not (site := python_site(stack)):
        return []
    inside = site.removeprefix(f"{stack.folders['python']}/")
    text = HEADER + _PINNED.format(variable=GENERATION_VARIABLE, inside=inside, active=site) + f"{site}\n"
    return [Entry("file", f"{stack.own_python['site']}/rankzero.pth", text, owner=host.facts["own_python_owner"])]


def _protobuf(host: PlannedHost, stack: Stack, purge: PurgePlan) -> list[Entry]:
    """A link for each file. Through a link to a folder, a package manager would write into the stack."""
    top, home = host.settings["protobuf_prefix"], stack.folders.get("protobuf")
    if not (top and home):
        return []
    lib = f"{top}/{'lib64' if stack.distribution.family == 'rpm' else 'lib'}"
    sonames = [
        each for each in catalog_protobuf.sonames(stack.versions["protobuf"]) if each not in purge.remaining_sonames
    ]
    names = [*sonames, *(f"{name}.{kind}" for name in _LIBRARIES for kind in ("so", "a"))]
    return [
        Entry("link", f"{top}/bin/protoc", f"{home}/bin/protoc"),
        *(Entry("link", f"{lib}/{name}", f"{home}/lib/{name}") for name in names),
        Entry("links", f"{top}/include/google/protobuf", f"{home}/include/google/protobuf"),
        *(
            Entry("link", f"{lib}/pkgconfig/{name[3:]}.pc", f"{home}/lib/pkgconfig/{name[3:]}.pc")
            for name in _LIBRARIES[:2]
        ),
    ]
