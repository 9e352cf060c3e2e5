"""Finds the hosts that differ from the rest of the fleet."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._doctor.model import COMPILER, ERROR, LAUNCHER, PROTOC, WARNING, Finding, Software
from ...module_utils._system.hardware import ROCE
from ...module_utils._system.shells import LOGIN, SSH_COMMAND

Examination = Mapping[str, Any]


@dataclass(frozen=True)
class _Trait:
    name: str
    severity: str  # an error if ranks on different hosts would not fit together
    where: str = ""


def odd_ones(hosts: Mapping[str, Examination]) -> dict[str, Finding]:
    """One finding for each host that differs from the most common answer; in a tie, from the earliest host's."""
    profiles = {host: _profile(examination) for host, examination in hosts.items() if examination["contexts"]}
    differences: dict[str, dict[tuple[str, str], list[str]]] = {}
    errors = set()
    for trait in dict.fromkeys(trait for profile in profiles.values() for trait in profile):
        values = {host: profile[trait] for host, profile in profiles.items() if trait in profile}
        ((usual, count),) = Counter(values.values()).most_common(1)
        example = next(host for host, value in values.items() if value == usual)
        others = example if count == 1 else f"{example} and {count - 1} more"
        for host, value in values.items():
            if value != usual:
                contrast = f"{value} here, but {usual} on {others}"
                differences.setdefault(host, {}).setdefault((trait.name, contrast), []).append(trait.where)
                errors.update([host] if trait.severity == ERROR else [])
    return {
        host: Finding(
            "differs-from-fleet",
            ERROR if host in errors else WARNING,
            "It differs from the rest of the fleet.",
            "; ".join(_sentence(name, contrast, places) for (name, contrast), places in found.items()) + ".",
            "Run rankzero.stack.site on the whole fleet, or take this host out of the inventory's group.",
        )
        for host, found in differences.items()
    }


def _profile(examination: Examination) -> dict[_Trait, str]:
    """Only hosts that have a trait are compared in it: a runtime that one host keeps for its own programs is no odd
    one, and neither is a conda environment."""
    profile = {_Trait("the platform", WARNING): examination["platform"]}
    ports = [port for port in examination["machine"]["rdma_ports"] if port["is_up"] and port["kind"] != ROCE]
    profile[_Trait("the number of fabric ports that are up", WARNING)] = str(len(ports))
    for python in (each for each in examination["pythons"] if each["is_default"]):
        for package in python["packages"]:
            profile.setdefault(_Trait(package["name"], WARNING, python["context"]), package["version"])
            for library in package["libraries"]:
                if library["kind"] in ("nccl", "mpich", "openmpi"):  # ranks talk through these
                    name = f"the {'NCCL' if library['kind'] == 'nccl' else 'MPI'} of {package['name']}"
                    profile.setdefault(_Trait(name, WARNING, python["context"]), _software(library))
    for context in examination["contexts"]:
        if (session := context["name"]) not in (LOGIN, SSH_COMMAND):
            continue
        first = {winner["role"]: winner for winner in reversed(context["winners"])}
        profile[_Trait("the MPI launcher", ERROR, session)] = _software(first.get(LAUNCHER))
        profile[_Trait("protoc", WARNING, session)] = _software(first.get(PROTOC))
        if launcher := first.get(LAUNCHER):
            profile[_Trait("mpicc", WARNING, session)] = _software(first.get(COMPILER))
            for winner in context["winners"]:
                if winner["name"].startswith("libmpi") and winner["kind"] == launcher["kind"]:
                    profile[_Trait(winner["name"], WARNING, session)] = _software(winner)
            # Launchers start their remote half under their own path. Ours is a script in front of the real one,
            # in a generation whose key also depends on which foreign libraries the host keeps.
            path = re.sub(r"/generations/\w+/mpi/bin/", "/current/mpi/bin/", launcher["path"])
            profile[_Trait(f"the launcher of {_software(launcher)}", WARNING, session)] = path
    return profile


def _software(winner: Mapping[str, str] | None) -> str:
    return str(Software(winner["kind"], winner["version"])) if winner else "missing"


def _sentence(name: str, contrast: str, places: list[str]) -> str:
    return f"{name} is {contrast}" + (f" ({places[0]} only)" if len(places) == 1 and places[0] else "")
