"""What else a host serves: other stacks, and people whose programs need another MPI."""

from __future__ import annotations

from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import within
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._scan.model import Copy
from ...module_utils._scan.signatures import PROTOBUF
from .._purge.policy import PurgePlan

# These lead to a copy only for someone who activates the environment, and that puts it in front of ours.
_ENVIRONMENTS = {"a conda environment", "a virtual environment"}


def check_other_stacks(host: PlannedHost) -> None:
    settings = host.settings
    for other in host.facts["other_stacks"]:
        problem = f"A second stack cannot go to {settings['prefix']}."
        remove = f"run rankzero.stack.restore with rankzero_prefix={other['prefix']} first"
        if within(settings["prefix"], other["prefix"]) or within(other["prefix"], settings["prefix"]):
            cause = f"The stack in {other['prefix']} would lie inside it, or around it."
            raise Refusal(problem, cause, "Choose a folder beside that one.", host.name)
        activations = {settings["activation"], other["activation"]}
        if activations == {"system"}:
            cause = f"The stack in {other['prefix']} already has the whole system: every shell and the loader cache."
            raise Refusal(problem, cause, f"Set rankzero_activation to module, or {remove}.", host.name)
        if "module" not in activations and settings["user"] == other["user"]:
            cause = f"The stack in {other['prefix']} already has the shells of {other['user']}."
            remedy = f"Set rankzero_activation to module, name another rankzero_user, or {remove}."
            raise Refusal(problem, cause, remedy, host.name)


def other_mpis(host: PlannedHost, purge: PurgePlan) -> list[Copy]:
    """The MPIs that stay, and that people may be using. Ours must not take the place of their launcher."""
    found, user_env = [], host.user_env.get("path")
    for decision in purge.decisions:
        copy = decision.copy
        if user_env and within(copy.prefix, user_env):  # our own env.sh leads there, but only behind the stack
            continue
        stays = any(path in purge.remaining_paths for part in decision.parts for path in part.libraries)
        is_reached = bool(set(copy.reached_by) - _ENVIRONMENTS)
        is_used = is_reached or copy.owner in ("dpkg", "rpm") or (copy.owner == "nobody" and bool(copy.needed_by))
        if copy.kind != PROTOBUF and stays and is_used and copy not in found:
            found.append(copy)
    return found
