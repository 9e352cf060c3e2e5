"""What a component tells the plan. Every method has a default, so a component states only what is particular to it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, NamedTuple, TypeVar, cast

from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import within
from ...module_utils._model.changes import Entry
from ...module_utils._model.facts import Questions
from ...module_utils._model.locks import LockedPlatform
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._model.proof import Proof
from ...module_utils._model.settings import Settings, SomeSettings
from .._pip.request import Request
from .._sources.pytorch_source import PytorchTree, SourceAccess
from .._variables.variable import Variable
from .._versions.catalog import Source
from .._versions.compatibility import Table
from .target import Blueprint, PythonTarget, Target

Variables = TypeVar("Variables")


class Contradiction(NamedTuple):
    problem: str
    cause: str
    remedy: str


class Component(Generic[Variables]):
    """`Variables` is a TypedDict of its own variables."""

    name: ClassVar[str]  # in rankzero_components, or as rankzero_mpi
    variables: ClassVar[Mapping[str, Variable]] = {}
    table: ClassVar[Table] = Table()  # its titles and releases, and what they need
    proofs: ClassVar[Sequence[Proof]] = ()

    is_default: ClassVar[bool] = False
    needs_python: ClassVar[bool] = False
    needs_pytorch: ClassVar[bool] = False
    distributions: ClassVar[Sequence[str]] = ()  # of Python's that it brings, and that no requirement may replace

    # For a component whose package is linked into the generation under the component's name:
    commands: ClassVar[Sequence[str]] = ()  # that every shell of the job user has to find there
    is_for_everyone: ClassVar[bool] = False  # whether all users get its programs, headers and libraries
    wraps_compilers: ClassVar[bool] = False  # whether its folders `bin` and `cuda` go in front of the compilers
    library_patterns: ClassVar[Sequence[str]] = ()  # a built file may load these from its package alone

    # Among the versions -> a piece of the paths of its files in the Python environment whose linkage is checked.
    linked_in_python: ClassVar[Mapping[str, str]] = {}

    @property
    def role(self) -> str:
        return self.name

    def read(self, settings: Settings) -> Variables:
        """The same settings, seen as this component's variables."""
        return cast("Variables", settings)

    def contradictions(self, settings: Settings) -> Iterable[Contradiction]:
        return ()

    def questions(self, settings: Settings) -> Questions:
        return {}

    def from_lock(self, locked: LockedPlatform) -> SomeSettings:
        """Values for the variables that the user has left open, since a later release might choose others."""
        return {}

    def wants_gpus(self, settings: Settings) -> bool:
        """Whether it is compiled for GPUs, even if no host shows one."""
        return False

    def needs_nvcc(self, settings: Settings) -> bool:
        """On GPU hosts."""
        return False

    def pytorch_for(self, version: str) -> str:
        """The PyTorch release that goes with that release of its distribution. Empty if any does."""
        return ""

    def is_costly_with(self, settings: Settings, pytorch: str) -> bool:
        """Whether that release would mean hours of compiling, which a line of the requirements is not to decide."""
        return False

    def pytorch_tree(self, host: PlannedHost, access: SourceAccess) -> PytorchTree | None:
        """If it has PyTorch built from source."""
        return None

    def brings_along(self, target: Target) -> Collection[str]:
        """Other components, which are installed with it though the user has not named them."""
        return ()

    def versions(self, target: Target) -> dict[str, str]:
        """For the compatibility table, which chooses Python and NumPy to fit."""
        return {}

    def system_needs(self, target: Target) -> Collection[str]:
        """Names from platforms.py, beyond those of its recipes."""
        return ()

    def libraries(self, target: Target) -> list[Blueprint]:
        """Its packages that are built from source alone."""
        return []

    def wheels(self, target: Target, request: Request, chosen: Mapping[str, str]) -> Request:
        """`request`, with what it needs from pip, and with what pip must leave to it."""
        return request

    def frameworks(self, python: PythonTarget) -> list[Blueprint]:
        """Its packages that are built in the Python environment, and that the extensions compile against."""
        return []

    def extensions(self, python: PythonTarget) -> list[Blueprint]:
        return []

    def python_versions(self, python: PythonTarget) -> dict[str, str]:
        """For the receipt."""
        return {}

    def imports(self, versions: Mapping[str, str]) -> list[str]:
        """The modules that have to import before the environment is sealed."""
        return []

    def sonames(self, versions: Mapping[str, str]) -> list[str]:
        """In its package's `lib`, the libraries that the loader is to find."""
        return []

    def external_files(self, installed: Installed) -> list[Entry]:
        """What it puts outside the prefix."""
        return []

    def check_external_files(self, installed: Installed, staying: Sequence[str]) -> None:
        """`staying` are the paths of other copies that are not purged. Raises a Refusal if they are in the way."""


@dataclass(frozen=True)
class Installed:
    """A component's package on one host."""

    settings: Settings
    home: str
    versions: Mapping[str, str]
    distribution_family: str
    remaining_sonames: Collection[str]  # of other copies


@dataclass(frozen=True)
class Mpi:
    package: Blueprint  # its name is also the MPI's among the receipt's versions
    family: str  # whose launcher and ABI it has: mpich or openmpi
    soname: str
    flavour: str  # its family, or a name from its component's `flavours`
    # Only an MPI that we linked ourselves needs no search path, and so can go into the loader's cache.
    is_linked_by_us: bool = False
    has_linker_script: bool = False  # in the place of the link libmpi.so, which dlopen then cannot read
    launchers: Sequence[str] = ("mpiexec", "mpirun")
    system_needs: Sequence[str] = ()  # the distribution's packages that are this MPI, by their names in platforms.py
    fabric_libraries: Mapping[str, str] = field(default_factory=dict)  # fabric -> a folder that ranks need there


class MpiComponent(Component[Variables]):
    """Exactly one is in each stack. Its package has `bin`, `include` and `lib`, whatever its source."""

    flavours: ClassVar[Mapping[str, str]] = {}  # kinds of it that take network settings of their own -> their family
    optional_files: ClassVar[Sequence[str]] = ()  # pieces of the paths of plugins, which load only with their hardware

    def choose(self, target: Target) -> Mpi:
        raise NotImplementedError

    def network(self, flavour: str, settings: Settings, fabrics: Collection[str]) -> dict[str, str]:
        """The variables of one of its `flavours`, beyond those of the family."""
        return {}

    def risk_on_efa(self, settings: Settings) -> str:
        """Empty if AWS supports it there."""
        return "may work, but is your own risk"


def native_cpu_flags(variable: str, flags: str) -> Iterator[Contradiction]:
    if re.search(r"-m(arch|cpu)=native", flags):
        yield Contradiction(
            f"rankzero_{variable} asks for the builder's own CPU.",
            "One host compiles for all, and another may lack its instructions.",
            "Name a level, such as x86-64-v3.",
        )


def prefix_inside_the_stack(settings: Settings) -> Iterator[Contradiction]:
    """For an MPI that is adopted."""
    if settings["mpi_prefix"] and within(settings["mpi_prefix"], settings["prefix"]):
        problem = "rankzero_mpi_prefix lies in the stack's own folder."
        yield Contradiction(problem, "restore takes that away.", "Name another MPI.")


def adopted_source(adopted: Mapping[str, str]) -> Source:
    if "hidden_from" in adopted:
        cause = f"Builds run as {adopted['hidden_from']}, who cannot read {adopted['library']}."
        remedy = "Make it readable for all, or run without root."
        raise Refusal(f"The MPI in {adopted['prefix']} cannot be used.", cause, remedy)
    return Source("", f"{adopted['version']} from {adopted['prefix']}", "")
