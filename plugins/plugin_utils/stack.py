"""The packages that make up the stack on one platform, and their keys."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..module_utils import digests
from ..module_utils.build.recipes.table import RECIPES
from ..module_utils.errors import Refusal
from ..module_utils.host import platforms
from ..module_utils.stack import runtime
from ..module_utils.stack.package import Package
from . import catalog, mpi_choice, own_sources, python_choice
from .catalog import Source
from .cuda_choice import Cuda
from .settings import Settings, wants_python
from .wheels import Lock, Request, wheel

UNRESOLVED = "unresolved"
# These compile nothing, so hosts of different distributions share them.
_REPACKED = ("mpich-wheel", "hpcx", "existing")


class Stack:
    """`lock_of` gives None in check mode while the wheels are not locked; what depends on them is unresolved."""

    def __init__(
        self,
        settings: Settings,
        platform: Mapping[str, Any],
        lock_of: Callable[[Request], Lock | None],
        cuda: Cuda | None = None,
        fabric: str = "none",
    ) -> None:
        self._settings, self.platform, self.cuda = settings, platform, cuda
        self.prefix: str = settings["prefix"]
        self.distribution = platforms.find(platform["release"], platform["arch"])
        self.sources: dict[str, Source] = {}
        self.libraries: list[Package] = []  # built from source alone
        self.programs: list[Package] = []  # built against the libraries and the Python environment
        self.versions: dict[str, str] = {}
        self.environment: Package | None = None
        self.python: python_choice.Python | None = None
        self.request: Request | None = None
        self.lock: Lock | None = None
        self.mpi = mpi = mpi_choice.choose(settings, platform, cuda, fabric)
        self.folders = {"mpi": self._add_library(mpi.name, mpi.source, mpi.recipe, mpi.options).path}
        if "protobuf" in settings["components"]:
            source = catalog.protobuf(settings["protobuf_version"], settings["protobuf_sha256"])
            self.folders["protobuf"] = self._add_library("protobuf", source).path
        proof = own_sources.describe("proof", "roles/verify/files/proof")
        self.programs.append(self._package("proof", proof, {"mpi": self.folders["mpi"]}))
        self.folders["proof"] = self.programs[-1].path
        if wants_python(settings):
            self._add_python(lock_of)

    @property
    def packages(self) -> list[Package]:
        return [*self.libraries, *self.programs]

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
        return runtime.of(self.mpi.recipe, self.mpi.options, self.folders["mpi"]).environment(*self.module_libraries)

    def needs(self, to_build: list[Package]) -> set[str]:
        """What the distribution has to supply; see host/platforms.py."""
        found = {"compiler", *(need for each in self.packages for need in RECIPES[each.recipe].runtime)}
        found |= {need for each in to_build for need in RECIPES[each.recipe].tools}
        found |= {"ssh"} if self._settings["launcher"] == "ssh" else set()
        return {*found, "python"} if self.python and self.python.source is None else found - {"python-headers"}

    def package_names(self, needs: Collection[str]) -> list[str]:
        return platforms.package_names(self.distribution, needs, self.python.series if self.python else "")

    def _add_library(self, name: str, source: Source, recipe: str = "", options: Mapping[str, str] = {}) -> Package:
        self.libraries.append(self._package(name, source, {}, recipe, options))
        self.versions[name] = source.version
        return self.libraries[-1]

    def _add_python(self, lock_of: Callable[[Request], Lock | None]) -> None:
        self.python = python_choice.choose(self._settings, self.distribution)
        home = self._add_library("cpython", self.python.source).path if self.python.source else "/usr"
        interpreter = f"{home}/bin/python{self.python.series}"
        self.request = python_choice.request(self._settings, self.platform, self.python, self.cuda)
        self.lock = lock_of(self.request)
        torch = self.lock and wheel(self.lock, "torch")
        self.versions["python"] = self.python.series
        self.versions["pytorch"] = torch["version"] if torch else python_choice.pytorch_version(self._settings)
        if self.cuda:
            self._add_cuda(self.cuda)
        options = {"interpreter": interpreter, "torch": torch["sha256"] if torch else UNRESOLVED}
        extensions = self._extensions(self.request.torchvision, options)
        inputs = [self.lock, interpreter, self.prefix, [each.key for each in extensions]]
        key = digests.key(inputs) if self.lock else UNRESOLVED
        self.environment = Package("python", self.python.series, key, self.prefix, options=options)
        self.folders["python"] = self.environment.path
        for extension in extensions:
            # Not part of its key: an extension depends on PyTorch, not on what else the environment holds.
            extension.uses["python"] = self.environment.path
            self.programs.append(extension)

    def _add_cuda(self, cuda: Cuda) -> None:
        self.versions["cuda"] = cuda.build
        if self.lock is None:
            return
        if (nccl := wheel(self.lock, f"nvidia_nccl_cu{cuda.major}")) is None:
            raise Refusal(
                f"PyTorch {self.versions['pytorch']} is not the build for CUDA {cuda.build} that was expected.",
                f"Its wheel does not bring NCCL for CUDA {cuda.major}.",
                "Name the build in rankzero_pytorch_version, such as 2.13.0+cu126.",
            )
        self.versions["nccl"] = nccl["version"]

    def _extensions(self, torchvision: str, options: dict[str, str]) -> list[Package]:
        components, mpi, found = self._settings["components"], {"mpi": self.folders["mpi"]}, []
        for_gpus = self.cuda.options if self.cuda else {}
        if "horovod" in components:
            own = {"cpu": " ".join(self.platform["cpu"]), **for_gpus}
            own |= {"nccl": self.versions["nccl"]} if "nccl" in self.versions else {}
            found.append(self._package("horovod", catalog.HOROVOD, mpi, options={**options, **own}))
        if "pytorch_mpi" in components:
            source = own_sources.describe("torch_mpi", "torch_mpi")
            found.append(self._package("torch_mpi", source, mpi, options=options))
        if torchvision and self.lock and not wheel(self.lock, "torchvision"):
            source = catalog.torchvision(torchvision, self._settings["torchvision_sha256"])
            found.append(self._package("torchvision", source, {}, options={**options, **for_gpus}))
        self.versions |= {each.name: each.version for each in found}
        self.versions |= {"torchvision": torchvision} if torchvision else {}
        return found

    def _package(
        self, name: str, source: Source, uses: Mapping[str, str], recipe: str = "", options: Mapping[str, str] = {}
    ) -> Package:
        recipe = recipe or name
        modules = {} if recipe in _REPACKED else self.platform["modules"]
        machine = [self.platform[part] for part in (("arch",) if recipe in _REPACKED else ("release", "arch", "gcc"))]
        inputs = [recipe, RECIPES[recipe].revision, source.sha256, self.prefix, dict(uses), dict(options), machine]
        key = UNRESOLVED if UNRESOLVED in options.values() else digests.key([*inputs, *filter(None, [modules])])
        self.sources[f"{name}-{key}"] = source
        environment = {**modules, **(self.mpi_environment if "mpi" in uses else {})}
        return Package(
            name, source.version, key, self.prefix, recipe, source.sha256, dict(uses), dict(options), environment
        )
