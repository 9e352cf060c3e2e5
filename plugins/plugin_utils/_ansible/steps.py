"""Which steps of a run the tags choose.

The steps depend on each other, so their tasks have the tag `always`, and ask here.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TypedDict

from ...module_utils._base.errors import Refusal

TAGS = ("plan", "build", "purge", "activate", "verify", "proof")


class Steps(TypedDict):
    any: bool
    plan: bool
    build: bool
    activate: bool
    purge: bool
    switch: bool  # purge and activation are one step on a host
    verify: bool
    proof: bool


def is_whole_run(run_tags: Collection[str], users_tags: Collection[str]) -> bool:
    """`users_tags` are those that the user's play gives the role."""
    return not {"all", "tagged", "untagged", *users_tags}.isdisjoint(set(run_tags) - {*TAGS, "always"})


def chosen(run_tags: Collection[str], skip_tags: Collection[str], users_tags: Collection[str]) -> Steps:
    named = set(run_tags) - set(skip_tags)
    selected = set(TAGS) - set(skip_tags) if is_whole_run(run_tags, users_tags) else named
    build, activate = "build" in selected, "activate" in selected
    purge = "purge" in named or (activate and "purge" in selected)
    switch = activate or purge
    # The checks guard a switch, so only skipping them by name leaves them out of one.
    verify = "verify" not in skip_tags and (switch or not named.isdisjoint(("verify", "proof")))
    if "plan" in skip_tags and (build or switch):
        cause = "Building, purging and activating follow the plan."
        raise Refusal("The tag plan cannot be skipped.", cause, "Leave it in. To only check, use --tags verify.")
    if "proof" in named and not verify:
        cause = "The proof starts from what the checks have found."
        raise Refusal("The tag verify cannot be skipped with --tags proof.", cause, "Leave it in.")
    plan = "plan" in selected or build or switch
    return {
        "any": plan or verify,
        "plan": plan,
        "build": build,
        "activate": activate,
        "purge": purge,
        "switch": switch,
        "verify": verify,
        "proof": verify and "proof" not in skip_tags,
    }
