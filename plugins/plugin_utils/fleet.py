"""The hosts of a run, what must hold among them, and the list of members."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..module_utils.errors import Refusal
from . import settings as variables
from .settings import Settings


@dataclass(frozen=True)
class Host:
    name: str
    settings: Settings
    facts: Mapping[str, Any]

    @property
    def receipt(self) -> Mapping[str, Any]:
        return self.facts["receipt"] or {}


def hosts(
    names: Sequence[str], given: Sequence[Settings], facts: Sequence[Mapping[str, Any]], adding: Sequence[str] | None
) -> list[Host]:
    """With `adding`, a component role is running alone: what is active stays, as it was set up."""
    if adding is None:
        return [Host(name, variables.complete(own), found) for name, own, found in zip(names, given, facts)]
    earlier: list[Settings] = [found["receipt"]["settings"] if found["receipt"] else {} for found in facts]
    active = next((each for each in earlier if each), {})
    shared = {name: value for name, value in active.items() if variables.VARIABLES[name].defines_stack}
    wanted = {"components": sorted({*active.get("components", ()), *adding})}
    layers = zip(names, earlier, given, facts)
    return [Host(name, variables.complete(shared, old, own, wanted), found) for name, old, own, found in layers]


def check_nobody_dropped(present: Sequence[str], expected: Sequence[str]) -> None:
    if dropped := sorted(set(expected) - set(present)):
        raise Refusal(
            "It failed or was unreachable earlier in this play.",
            "Going on would make a smaller cluster than the inventory asks for.",
            "Bring it back, take it out of mpi_cluster, or leave it out on purpose with --limit.",
            ", ".join(dropped),
        )


def check_alike(fleet: Sequence[Host]) -> None:
    first = fleet[0]
    shared = [name for name, variable in variables.VARIABLES.items() if variable.defines_stack or name == "store"]
    for host in fleet[1:]:
        for name in shared:
            if host.settings[name] != first.settings[name]:
                cause = f"It is {host.settings[name]!r} here, and {first.settings[name]!r} on {first.name}."
                remedy = "Set it once, for the whole of mpi_cluster."
                raise Refusal(f"rankzero_{name} differs between hosts.", cause, remedy, host.name)
        if (arch := host.facts["platform"]["arch"]) != first.facts["platform"]["arch"]:
            cause = f"This host is {arch} and {first.name} is not; one MPI job cannot span both."
            raise Refusal("The fleet mixes architectures.", cause, "Use one inventory for each.", host.name)


def members(fleet: Sequence[Host], group: Sequence[str]) -> list[dict[str, Any]]:
    """In the inventory's order. One that is in the group but not in this run keeps its entry from the receipts."""
    known = {each["name"]: each for host in fleet for each in host.receipt.get("members", ()) if each["name"] in group}
    known |= {host.name: _member(host, known.get(host.name, {})) for host in fleet}
    found = [known[name] for name in dict.fromkeys((*group, *known)) if name in known]
    addresses = Counter(each["address"] for each in found)
    for each in found:
        name, address = each["name"], each["address"]
        if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
            cause = "It goes into the hostfile, /etc/hosts and ssh's settings, which take letters, digits and . _ -"
            raise Refusal("This name is no host name.", cause, "Rename it, and connect through ansible_host.", name)
        if found[1:] and (addresses[address] > 1 or address.startswith("127.")):
            remedy = "List each machine once, and set rankzero_interface to the network that the hosts share."
            raise Refusal("It has no address of its own.", f"{address} is not this host's alone.", remedy, name)
        if found[1:] and not each["host_keys"]:
            cause = "`sshd -T` names no host key."
            raise Refusal("The other hosts cannot start ranks here.", cause, "Install and start sshd.", name)
    return found


def _member(host: Host, earlier: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "name": host.name,
        "user": host.facts["account"]["name"],
        "address": host.facts["address"],
        "slots": host.settings["slots"] or host.facts["slots"],
        "public_key": earlier.get("public_key", "(made by the first run)"),
        **host.facts["sshd"],
    }
