"""The record of what is active on a host."""

from __future__ import annotations

from typing import Any, TypedDict, cast

from .._base import addresses, formats
from .._base.errors import Refusal
from .locks import WheelLock
from .member import Member
from .settings import Settings


class ShellVariables(TypedDict):
    lists: dict[str, list[str]]  # folders that go in front
    values: dict[str, str]
    defaults: dict[str, str]  # for variables that the user has not set


class ActiveMpi(TypedDict):
    family: str  # whose launcher and ABI it has: mpich or openmpi
    flavour: str  # which network settings it takes
    pmi: str  # srun's plugin for it
    library: str  # of an adopted one, with its digest
    sha256: str


class Banned(TypedDict):
    sonames: list[str]
    paths: list[str]


class Receipt(TypedDict, total=False):
    """These keys are a stored format. Release 0.2 did not write `other_mpi`."""

    user: str
    hosts: list[str]  # that share the prefix, its owner first; none in an image
    members: list[Member]
    settings: Settings  # without those that hold for one run
    platform: str
    generation: str
    folders: dict[str, str]
    versions: dict[str, str]
    environment: ShellVariables
    mixed: bool  # whether the members have different builds of the MPI
    other_mpi: bool  # whether another one stays, for other users
    mpi: ActiveMpi
    cuda: dict[str, Any] | None
    lock: WheelLock | None
    own_python: dict[str, Any]  # the user's environment
    outposts: dict[str, list[dict[str, Any]]]  # each host's files outside the prefix
    # What verify requires, and what it forbids:
    commands: dict[str, str]
    libraries: dict[str, str]
    cached: list[str]
    banned: Banned
    previous: Receipt | None
    rolled_back: bool


class ReceiptToProve(Receipt, total=False):
    entrance: str  # the prefix, or the folder of its trial
    is_trial: bool


def path(prefix: str) -> str:
    return f"{prefix}/receipt.json"


def trial(prefix: str) -> str:
    """Like the prefix, it holds `current`, `env.sh` and a receipt: those of an upgrade that is not active."""
    return f"{prefix}/trial"


def trial_owner(prefix: str) -> str:
    """What the journal and the marked blocks call a stack's trial. No prefix has a space."""
    return f"{prefix} trial"


def read(prefix: str) -> Receipt | None:
    """An earlier release's may hold a credential, which is not to be copied on."""
    return cast("Receipt | None", addresses.cleaned(formats.load(path(prefix))))


def to_prove(settings: Settings, name: str) -> ReceiptToProve:
    """The receipt that verify judges. A host that is in no cluster is one by itself."""
    entrance = settings["prefix"] if settings["switch"] else trial(settings["prefix"])
    if not settings["switch"] and read(entrance) is None:
        remedy = "Run rankzero.stack.site with rankzero_switch off, or unset that variable."
        raise Refusal("No upgrade is being tried here.", f"{path(entrance)} does not exist.", remedy)
    found = require(entrance)
    alone = Member(name=name, contact="localhost", address="127.0.0.1", interface="lo", slots=2, memlock="")
    return {**found, "members": found["members"] or [alone], "entrance": entrance, "is_trial": not settings["switch"]}


def require(prefix: str) -> Receipt:
    if (found := read(prefix)) is None:
        raise Refusal(
            "No stack is active here.",
            f"{path(prefix)} does not exist.",
            "Run rankzero.stack.site, or set rankzero_prefix to where the stack was installed.",
        )
    return found
