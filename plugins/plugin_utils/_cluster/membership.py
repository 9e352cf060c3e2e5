"""The cluster's members: who they are, where they are reached, and what each host tells the others."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Sequence

from ...module_utils._base.errors import Refusal
from ...module_utils._model.member import Member
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._model.settings import Settings
from . import job_user

KEY_TO_COME = "(made by the first run)"
_LOOPBACK = re.compile(
    r"(?i)(ip6-)?(localhost[46]?|loopback)(\.localdomain[46]?)?|.*\.localhost|127\.[\d.]+|0\.0\.0\.0"
)


def members(fleet: Sequence[PlannedHost], group: Sequence[str]) -> list[Member]:
    """In the inventory's order. One that is in the group but not in this run keeps its entry from the receipts."""
    settings = fleet[0].settings
    if not settings["join"]:
        _check_alone(fleet)
        return []
    known = {each["name"]: each for host in fleet for each in host.receipt.get("members", ()) if each["name"] in group}
    known |= {host.name: _member(host) for host in fleet}
    found = [known[name] for name in dict.fromkeys((*group, *known)) if name in known]
    if settings["launcher"] == "slurm" and len(found) > 1:
        cause = "With Slurm, the login node alone is the inventory; srun reaches the others."
        raise Refusal("The group has more than one host.", cause, "List only the login node.", found[1]["name"])
    addresses = Counter(each["address"] for each in found)
    for each in found:
        name, address = each["name"], each["address"]
        if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
            cause = "It goes into the hostfile, /etc/hosts and ssh's settings, which take letters, digits and . _ -"
            raise Refusal("This name is no host name.", cause, "Rename it, and connect through ansible_host.", name)
        if len(found) > 1 and (addresses[address] > 1 or address.startswith("127.")):
            cause = f"{address}, on {each['interface']}, is not this host's alone."
            remedy = "List each machine once, and set rankzero_interface to the network that the hosts share."
            raise Refusal("It has no address of its own.", cause, remedy, name)
        if len(found) > 1 and settings["manage_ssh"] and not each["host_keys"]:
            cause = "sshd is not installed, or has no host key."
            raise Refusal("The other hosts cannot start ranks here.", cause, "Install and start sshd.", name)
    ambiguous = _ambiguous(found)
    found = [{**each, "is_ambiguous": each["name"] in ambiguous} for each in found]
    return [{**each, "contact": _contact(each, settings, len(found))} for each in found]


def lost(fleet: Sequence[PlannedHost], group: Sequence[str]) -> list[str]:
    """The members that the receipts know, and the group has no longer."""
    staying = {*group, *(host.name for host in fleet)}
    return sorted({each["name"] for host in fleet for each in host.receipt.get("members", ())} - staying)


def installs_trust(settings: Settings, everyone: Sequence[Member]) -> bool:
    """A single host without sshd, as in a Dockerfile, needs none."""
    return settings["manage_ssh"] and any(each["host_keys"] for each in everyone)


def needs_name(member: Member) -> bool:
    try:
        ipaddress.ip_address(member["contact"])
    except ValueError:
        return member["contact"] != "localhost"
    return False


def _check_alone(fleet: Sequence[PlannedHost]) -> None:
    if len(fleet) > 1:
        cause = "It is for an image, or for a node that sets itself up."
        raise Refusal("rankzero_join can be off for one host only.", cause, "Use --limit.", fleet[1].name)
    if fleet[0].facts["has_key"]:
        cause = "It has a cluster's key, and every copy of it would too."
        remedy = "Start from a fresh machine, or run rankzero.stack.restore first."
        raise Refusal("rankzero_join cannot be off here.", cause, remedy, fleet[0].name)


def _ambiguous(everyone: Sequence[Member]) -> set[str]:
    """The members' names that lead somewhere else on one of the hosts, as localhost does on all the others."""
    claims: dict[str, set[str]] = {}
    for each in everyone:
        for name in (each["address"], *each.get("own_names", ())):
            claims.setdefault(name, set()).add(each["name"])
    names = (each["name"] for each in everyone)
    return {name for name in names if _LOOPBACK.fullmatch(name) or claims.get(name.lower(), set()) - {name}}


def _contact(member: Member, settings: Settings, count: int) -> str:
    """What the hostfile calls it. An image's address and /etc/hosts do not outlive its build."""
    has_name = settings["manage_names"] and not member["is_ambiguous"]
    if count == 1 and not (has_name and member["host_keys"]):
        return "localhost"
    return member["name"] if has_name else member["address"]


def _member(host: PlannedHost) -> Member:
    facts = host.facts
    return {
        "name": host.name,
        "user": facts["account"]["name"],
        "uid": facts["account"]["uid"],
        "address": facts["address"],
        "interface": facts["interface"],
        "network": facts["network"],
        "own_names": facts["own_names"],
        "fabric": host.fabric,
        "rdma_ports": facts["rdma_ports"],
        "slots": host.settings["slots"] or len(facts["gpus"]) or facts["cores"],
        "memlock": job_user.memlock(host)[0],
        "public_key": facts["public_key"] or KEY_TO_COME,
        "port": facts["sshd"]["port"],
        "host_keys": facts["sshd"]["host_keys"],
    }
