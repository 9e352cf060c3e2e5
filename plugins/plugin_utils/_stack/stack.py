"""The packages that make up the stack on one platform, and their keys."""

# pylint: disable=dangerous-default-value  # a Mapping is read-only, which mypy enforces
from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ...module_utils._base import digests
from ...module_utils._base.errors import Refusal
from ...module_utils._build import mpi_runtime
from ...module_utils._build.recipes.registry import RECIPES
from ...module_utils._model.package import Package
from ...module_utils._system import platforms
from .._pip.wheels import Lock, Request
from .._settings.lockfile import REWRITE
from .._settings.settings import Settings, wants_python
from .._sources import bundled_sources
from .._sources.pytorch_source import PytorchTree
from .._versions import catalog, catalog_protobuf, compatibility, version_choice
from .._versions.catalog import UNRESOLVED, Source
from . import launchers, mpi_choice, python_choice
from .cuda_choice import Cuda
from .python_stack import PythonStack

# These compile nothing, so hosts of different distributions share them.
_REPACKED = ("mpich-wheel", "hpcx", "existing", "abseil-source")


class Stack:
    """`lock_of` gives None in check mode while the wheels are not locked; what depends on them is unresolved.

    With `locked`, a lock file's section, the keys and wheels are those, whatever this release would choose. With
    `tree`, PyTorch is built from that.
    """

    def __init__(
        self,
        settings: Settings,
        platform: Mapping[str, Any],
        lock_of: Callable[[Request], Lock | None],
        cuda: Cuda | None = None,
        fabric: str = "none",
        cmake: str = "",
        instructions: Sequence[str] = (),
        locked: Mapping[str, Any] = {},
        tree: PytorchTree | None = None,
    ) -> None:
        settings = {**settings, **_pinned_settings(settings, locked)} if locked else settings
        settings = {**settings, "pytorch_version": tree.source.version} if tree else settings
        self._settings, self.platform, self.cuda, self._tree = settings, platform, cuda, tree
        self.locked, self._instructions = locked, instructions
        self.pins: dict[str, str] = {}  # label -> the digest of its artifact
        self.prefix: str = settings["prefix"]
        self.own_python: Mapping[str, Any] = platform["own_python"]
        self.conda_env: str = settings["conda_env"]
        self.distribution = platforms.find(platform["release"], platform["arch"])
        self.sources: dict[str, Source] = {}
        self.libraries: list[Package] = []  # built from source alone
        self.frameworks: list[Package] = []  # built in the Python environment, and added to it at once
        self.programs: list[Package] = []  # built against the libraries and the Python environment
        self.versions: dict[str, str] = {}
        self.environment: Package | None = None
        self.request: Request | None = None
        self.lock: Lock | None = None
        given = self._given_versions(cmake)
        self.python = (
            python_choice.choose(settings, platform, self.distribution, given) if wants_python(settings) else None
        )
        self._chosen = self.python.versions if self.python else _require(given)
        self.mpi = mpi = mpi_choice.choose(settings, platform, cuda, fabric)
        self.folders = {"mpi": self._add_library(mpi.name, mpi.source, mpi.recipe, mpi.options).path}
        if "protobuf" in settings["components"]:
            self._add_protobuf()
        if "toolchain" in settings["components"] or (tree and tree.host):
            options = {name: settings[name] for name in ("linker", "ccache_size")}
            self.folders["toolchain"] = self._add_library("toolchain", Source("", "", ""), options=options).path
        proof = bundled_sources.describe("proof", "roles/verify/files/proof")
        self.programs.append(self._package("proof", proof, {"mpi": self.folders["mpi"]}))
        self.folders["proof"] = self.programs[-1].path
        self.folders["launcher"] = launchers.package_path(self.prefix)
        if self.python:
            self._add_python(self.python, (lambda request: locked["wheels"]) if locked else lock_of)
        self.versions = dict(locked.get("versions", self.versions))

    @property
    def packages(self) -> list[Package]:
        return [*self.libraries, *self.frameworks, *self.programs]

    @property
    def extensions(self) -> list[Package]:
        return [package for package in self.programs if "python" in package.uses]

    @property
    def module_libraries(self) -> list[str]:
        """What a module's compiler built needs that compiler's libraries when it runs."""
        return [folder for folder in self.platform["modules"].get("LD_LIBRARY_PATH", "").split(":") if folder]

    @property
    def mpi_environment(self) -> dict[str, str]:
        """In which something that links the MPI can be loaded."""
        return mpi_runtime.of(self.mpi.recipe, self.mpi.options, self.folders["mpi"]).environment(
            *self.module_libraries
        )

    @property
    def warnings(self) -> list[str]:
        return list(compatibility.warnings(self._chosen))

    def needs(self, to_build: list[Package]) -> set[str]:
        """What the distribution has to supply; see host/platforms.py."""
        found = {
            "compiler",
            "system-python",
            *(need for each in self.packages for need in RECIPES[each.recipe].runtime),
        }
        found |= {need for each in to_build for need in RECIPES[each.recipe].tools}
        found |= {"ssh"} if self._settings["launcher"] == "ssh" else set()
        found |= {self._settings["linker"]} - {"default"} if "toolchain" in self.folders else set()
        found |= {"blas"} if self._tree and not self._settings["pytorch_system_libs"] else set()
        found |= {"mxnet"} & self.versions.keys()
        if self.own_python:
            return found - {"python-headers"} if self.own_python["has_headers"] else found
        return {*found, "python"} if self.python and self.python.source is None else found - {"python-headers"}

    @property
    def wishes(self) -> set[str]:
        """Not for the stack itself: DeepSpeed, Triton and torch.compile compile on every host while a job runs."""
        is_distributions = self.python is not None and self.python.source is None and not self.own_python
        lacks_headers = is_distributions or (self.own_python and not self.own_python["has_headers"])
        found = {"python-headers"} if lacks_headers else set()
        if "pytorch" in self.versions:
            found.add("openssl")  # torch.compile takes a checksum with that program
        return found

    def package_names(self, needs: Collection[str]) -> list[str]:
        return platforms.package_names(self.distribution, needs, self.python.series if self.python else "")

    def _given_versions(self, cmake: str) -> dict[str, str]:
        """For the compatibility table: all that is settled before Python and the frameworks are chosen."""
        components, platform = self._settings["components"], self.platform
        found = {"gcc": platform["gcc"], "cmake": cmake, "mpi": platform["adopted"].get("standard", "")}
        found |= {"cuda": self.cuda.build, "nvcc": self.cuda.toolkit} if self.cuda else {}
        found |= {"horovod": catalog.HOROVOD.version} if "horovod" in components else {}
        if self._tree:
            found["pytorch_mpi"] = self._tree.source.version
        elif "pytorch_mpi" in components:
            found["torch_mpi"] = bundled_sources.torch_mpi_version()
        if "protobuf" in components:
            found["protobuf"] = catalog_protobuf.release(self._settings["protobuf_version"])
        return {name: version for name, version in found.items() if version}

    def _add_library(
        self,
        name: str,
        source: Source,
        recipe: str = "",
        options: Mapping[str, str] = {},
        uses: Mapping[str, str] = {},
    ) -> Package:
        self.libraries.append(self._package(name, source, uses, recipe, options))
        self.versions[name] = source.version
        return self.libraries[-1]

    def _add_protobuf(self) -> None:
        source = catalog_protobuf.source(self._settings["protobuf_version"], self._settings["protobuf_sha256"])
        recipe = catalog_protobuf.recipe(source.version)
        uses = {}
        if catalog_protobuf.needs_abseil(source.version):
            uses["abseil"] = self._add_library("abseil", catalog_protobuf.ABSEIL, "abseil-source").path
        self.folders["protobuf"] = self._add_library("protobuf", source, recipe, uses=uses).path

    def _add_python(self, python: python_choice.Python, lock_of: Callable[[Request], Lock | None]) -> None:
        home = self._add_library("cpython", python.source).path if python.source else "/usr"
        interpreter = self.own_python.get("interpreter", f"{home}/bin/python{python.series}")
        for_pytorch = self._tree.requires if self._tree else ()
        self.request = python_choice.request(self._settings, self.platform, python, self.cuda, for_pytorch)
        self.lock = lock_of(self.request)
        made = PythonStack(
            self._settings, self.platform, python, self.request, self.lock, self.cuda, self._instructions, self._tree
        )
        self.versions |= made.versions
        if "nccl" in made.versions:
            _require({name: made.versions[name] for name in ("horovod", "nccl") if name in made.versions})
        self.environment, self.frameworks, extensions = made.packages(self._package, interpreter, self.folders)
        self.folders["python"] = self.environment.path
        self.programs += extensions

    def _package(
        self,
        name: str,
        source: Source,
        uses: Mapping[str, str],
        recipe: str = "",
        options: Mapping[str, str] = {},
        beside: Mapping[str, str] = {},
    ) -> Package:
        recipe = recipe or name
        modules = {} if recipe in _REPACKED else self.platform["modules"]
        machine = [self.platform[part] for part in (("arch",) if recipe in _REPACKED else ("release", "arch", "gcc"))]
        inputs = [recipe, RECIPES[recipe].revision, source.sha256, self.prefix, dict(uses), dict(options), machine]
        is_open = UNRESOLVED in (source.sha256, *options.values())
        key = UNRESOLVED if is_open else digests.key([*inputs, *filter(None, [modules])])
        key = self._pinned(name, key) if self.locked else key
        self.sources[f"{name}-{key}"] = source
        environment = {**modules, **(self.mpi_environment if "mpi" in uses else {})}
        parts = (dict(uses), dict(options), environment, {**beside, "gcc": self.platform["gcc"]})
        return Package(name, source.version, key, self.prefix, recipe, source.sha256, *parts)

    def _pinned(self, name: str, key: str) -> str:
        if (pin := self.locked["artifacts"].get(name)) is None:
            raise Refusal(f"The lock file has no {name}.", "This run would add it to the stack.", REWRITE)
        if name == "proof" and pin["key"] != key:  # it has to fit this release's judge, and no job uses it
            return key
        self.pins[f"{name}-{pin['key']}"] = pin["sha256"]
        return str(pin["key"])


def _pinned_settings(settings: Settings, locked: Mapping[str, Any]) -> Settings:
    """Where the variables leave a version open, a later release might choose another."""
    is_own = settings["python_env"] or settings["conda_env"]
    names = () if is_own else ("python", "pytorch", "tensorflow", "mxnet", "torchvision")
    found = {f"{name}_version": locked["versions"].get(name, "").partition("+")[0] for name in names}
    found["hpcx_sha256"] = locked["artifacts"].get("hpcx", {}).get("source", {}).get("sha256", "")
    return {name: settings[name] or value for name, value in found.items()}


def _require(versions: Mapping[str, str]) -> dict[str, str]:
    return version_choice.choose({name: [version] for name, version in versions.items()})
