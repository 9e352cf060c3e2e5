"""ccache and a faster linker, behind the job user's compilers."""

from __future__ import annotations

from typing import TypedDict

from .._variables import readers
from .._variables.variable import STACK, Variable
from .._versions.catalog import NO_SOURCE
from .base import Component
from .target import Blueprint, Target


class Variables(TypedDict):
    linker: str


class Toolchain(Component[Variables]):
    name = "toolchain"
    wraps_compilers = True
    variables = {
        "ccache_size": Variable(
            readers.gibibytes,
            "25Gi",
            STACK,
            "The limit of each cache in GiB, also of the one that the stack's own builds use.",
        ),
        "linker": Variable(
            readers.Choice("lld", "mold", "default"),
            "lld",
            STACK,
            "The linker, or default for the compiler's own. It is tried before it is used.",
        ),
    }

    def system_needs(self, target: Target) -> list[str]:
        linker = self.read(target.settings)["linker"]
        return [] if linker == "default" else [linker]

    def libraries(self, target: Target) -> list[Blueprint]:
        options = {"linker": self.read(target.settings)["linker"], "ccache_size": target.settings["ccache_size"]}
        return [Blueprint("toolchain", "toolchain", NO_SOURCE, options)]
