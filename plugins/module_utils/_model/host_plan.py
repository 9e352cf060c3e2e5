"""What one host is to do, as the roles hand it to their tasks."""

from __future__ import annotations

from typing import Any, TypedDict

from .facts import Account
from .receipt import Receipt

Fields = dict[str, Any]  # those of a dataclass, which crosses JSON as a dictionary


class Prerequisites(TypedDict):
    prefix: str  # empty if another host writes it
    user: str
    new_account: Fields
    packages: list[str]
    key: str  # none, kept or rotated
    is_image: bool


class Origin(TypedDict):
    store: str
    store_url: str


class EnvironmentPlan(TypedDict, total=False):
    path: str
    interpreter: str
    user: str  # who makes and owns it, if it is made from the user's own Python
    user_sites: list[str]
    wheels: dict[str, str]  # name in the store -> digest
    files: dict[str, str]  # name in site-packages -> text
    frameworks: list[str]  # the folders of the packages that hold compiled wheels
    extensions: list[str]
    imports: list[str]
    variables: dict[str, str]


class RequirementPlan(TypedDict):
    """For the build of one of the user's sources, or a question to it."""

    name: str
    line: str  # of the requirements, that led to it
    lock: str  # the key of the lock that has it


class GenerationPlan(TypedDict, total=False):
    path: str
    files: dict[str, str]
    links: dict[str, str]
    packages: dict[str, dict[str, str]]  # those that need no build, each with its files


class Work(TypedDict, total=False):
    """What has to be in the prefix before the switch. `members` and `rollback` have none."""

    origin: Origin
    pins: dict[str, str]  # label -> the digest that the lock file has
    archive: dict[str, str]  # the distribution's packages, if they come from the store
    sources: list[Fields]
    builder: Fields
    # The packages, grouped by the step of a role that builds or unpacks them.
    to_build: dict[str, list[Fields]]
    to_unpack: dict[str, list[Fields]]
    to_start: dict[str, list[Fields]]  # `libraries` and `extensions` among them that compile while the run goes on
    # By the labels in `to_build`:
    build_wheels: dict[str, dict[str, str]]  # name in the store -> digest
    requirements: dict[str, RequirementPlan]
    environment: EnvironmentPlan  # empty if it is there
    generation: GenerationPlan  # empty if it is there


class HostPlan(TypedDict):
    name: str
    account: Account
    as_root: bool
    system_bashrc: str
    stale_cache: bool
    prefix_owner: str  # the host that writes the prefix
    prerequisites: Prerequisites
    is_prepared: bool
    work: Work
    receipt: Receipt  # without the members, which are the same for all hosts
    external_files: list[Fields]
    python_site: str  # what the stack adds to the user's own environment
    removals: list[Fields]
    entries_in_place: str  # as in the facts, unless the run changes anything before it comes to the switch
    expect: dict[str, str]  # path -> the digest that it had when the host was inspected
