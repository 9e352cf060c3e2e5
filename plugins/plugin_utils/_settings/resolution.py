"""Makes a host's settings from the defaults, the active stack, the variables and the roles. Nothing else does."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

from ...module_utils._model.settings import Settings, SomeSettings
from .._components import registry
from .._variables import readers
from .variables import FLEET_WIDE, VARIABLES

# What `members` and `rollback` can change. The others need site.
REFRESHED = ("interface", "slots", "port_range", "manage_names", "manage_ssh")


def for_site(explicit: SomeSettings) -> Settings:
    """Exactly what the variables say, whatever is active."""
    return _complete(explicit)


def for_roles(
    explicit: SomeSettings, active: Mapping[str, Any], of_others: Sequence[Mapping[str, Any]], roles: Collection[str]
) -> Settings:
    """What is active stays as it was set up, and the roles add to it. A new host takes the others' stack."""
    of_cluster = next(filter(None, of_others), {})
    kept = dict(active) or {name: value for name, value in of_cluster.items() if name in FLEET_WIDE}
    if "purge" in roles:  # which does not take over an earlier run's choice to shadow
        kept.pop("conflicts", None)
    if "mpi" in explicit and explicit["mpi"] != kept.get("mpi"):
        kept.pop("mpi_prefix", None)  # it is the folder of the earlier MPI
    components = {name for each in (active, *of_others) for name in each.get("components", ())}
    components.update(name for name, component in registry.COMPONENTS.items() if component.role in roles)
    return _complete(kept, explicit, {"components": sorted(components)})


def for_the_active_stack(explicit: SomeSettings, active: Mapping[str, Any]) -> Settings:
    """To verify or prune it."""
    return _complete(active, explicit)


def for_members(explicit: SomeSettings, active: Mapping[str, Any]) -> Settings:
    refreshed = {name: explicit[name] for name in REFRESHED if name in explicit}
    return _complete(explicit, active, refreshed, {"join": True, "switch": True})


def inherited_user(hosts: Sequence[Mapping[str, Any]]) -> str:
    """For a new host: the cluster's job user, unless that is simply each host's login."""
    set_up = [each for each in hosts if each["user"]]
    job_users = {each["user"] for each in set_up}
    is_passed_on = len(job_users) == 1 and any(each["user"] != each["connecting_user"] for each in set_up)
    return str(job_users.pop()) if is_passed_on else ""


def mpi_of_roles(roles: Collection[str]) -> list[str]:
    """The values of rankzero_mpi that they stand for."""
    return [name for name, mpi in registry.MPIS.items() if mpi.role in roles]


def needs_root(settings: Settings, connecting_user: str) -> bool:
    """Apart from a prefix that the connecting user cannot write."""
    for_the_system = settings["manage_packages"] or settings["manage_names"] or settings["manage_limits"]
    return for_the_system or settings["activation"] == "system" or settings["user"] != connecting_user


def _complete(*layers: Mapping[str, Any]) -> Settings:
    """The defaults, overridden by each layer in turn. Then those that follow from others."""
    found = {name: variable.default for name, variable in VARIABLES.items()}
    for layer in layers:
        found.update(layer)

    def default(name: str, value: object) -> None:
        if found[name] is None:
            found[name] = value

    has_pytorch = "pytorch" in found["frameworks"]
    usual = (each for each in registry.COMPONENTS.values() if each.is_default)
    default("components", sorted(each.name for each in usual if has_pytorch or not each.needs_pytorch))
    names_slurm = found["slurm_account"] or found["slurm_partition"] or found["slurm_gpus"]
    default("launcher", "slurm" if names_slurm else "ssh")
    default("activation", "module" if found["launcher"] == "slurm" else "system")
    owns_hosts = found["activation"] == "system"
    default("conflicts", "purge" if owns_hosts else "shadow")
    default("manage_ssh", found["launcher"] == "ssh")
    default("manage_limits", owns_hosts or bool(found["memlock"]))
    for name in ("manage_user", "manage_names", "manage_packages"):
        default(name, owns_hosts)
    found["store"] = readers.folder(found["store"])
    return cast("Settings", found)
