"""An Open MPI or MPICH that the hosts have already."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._base.paths import within
from ...module_utils._model.facts import Questions
from ...module_utils._model.settings import Settings
from ...module_utils._scan.signatures import AWS_FOLDER
from .base import Contradiction, Mpi, MpiComponent, adopted_source, prefix_inside_the_stack
from .target import Blueprint, Target


class ExistingMpi(MpiComponent[None]):
    name = "existing"

    @property
    def role(self) -> str:
        return "existing_mpi"

    def contradictions(self, settings: Settings) -> Iterator[Contradiction]:
        if not settings["mpi_prefix"]:
            yield Contradiction(
                "rankzero_mpi is existing, but which one?",
                "rankzero_mpi_prefix is not set.",
                "Set rankzero_mpi_prefix, for example to /opt/amazon/openmpi.",
            )
        yield from prefix_inside_the_stack(settings)

    def questions(self, settings: Settings) -> Questions:
        return {"adopt": settings["mpi_prefix"]}

    def choose(self, target: Target) -> Mpi:
        adopted = target.platform["adopted"]
        family, soname = adopted["family"], adopted["soname"]
        package = Blueprint(family, "existing", adopted_source(adopted), adopted)
        # A wheel holds no links, so the soname is the library's own file.
        is_from_a_wheel = adopted["library"].endswith(f"/{soname}")
        return Mpi(package, family, soname, family, has_linker_script=is_from_a_wheel)

    def risk_on_efa(self, settings: Settings) -> str:
        return "" if within(settings["mpi_prefix"], AWS_FOLDER) else super().risk_on_efa(settings)
