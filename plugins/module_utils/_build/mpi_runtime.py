"""What an MPI that we did not link ourselves needs in the environment. Shells, builds and wrappers all ask here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

_HPCX_LIBRARIES = ("ompi/lib", "ucx/lib", "ucx/lib/ucx", "ucc/lib", "ucc/lib/ucc", "hcoll/lib", "sharp/lib")
# Its binaries know only the folder that they were built in. PMIx changed its variable's name; PRRTE came with 5.
PREFIX_VARIABLES = ("OPAL_PREFIX", "PMIX_INSTALL_PREFIX", "PMIX_PREFIX", "PRTE_PREFIX")


@dataclass(frozen=True)
class Runtime:
    library_folders: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    def environment(self, *more_folders: str) -> dict[str, str]:
        folders = ":".join([*self.library_folders, *more_folders])
        return {**self.variables, **({"LD_LIBRARY_PATH": folders} if folders else {})}


def of(recipe: str, options: Mapping[str, str], home: str) -> Runtime:
    """`home` is the MPI's package."""
    if recipe == "hpcx":
        return Runtime([f"{home}/{name}" for name in _HPCX_LIBRARIES], dict.fromkeys(PREFIX_VARIABLES, f"{home}/ompi"))
    if recipe == "existing":
        # An OPAL_PREFIX that an image set for another Open MPI would redirect this one.
        variables = {"OPAL_PREFIX": options["prefix"]} if options["family"] == "openmpi" else {}
        return Runtime([f"{home}/lib"], variables)
    return Runtime()
