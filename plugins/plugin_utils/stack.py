"""The packages that make up the stack on one platform, and their keys."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils import digests
from ..module_utils.build.recipes.table import RECIPES
from ..module_utils.errors import Refusal
from ..module_utils.host import platforms
from ..module_utils.stack.package import Package
from . import catalog, own_sources, python_choice
from .catalog import Source
from .settings import Settings
from .wheels import Lock, Request, wheel

UNRESOLVED = "unresolved"


class Stack:
    """`lock_of` gives None in check mode while the wheels are not locked; what depends on them is unresolved."""

    def __init__(
        self, settings: Settings, platform: Mapping[str, Any], lock_of: Callable[[Request], Lock | None]
    ) -> None:
        self._settings, self.platform = settings, platform
        self.distribution = platforms.find(platform["release"], platform["arch"])
        self.sources: dict[str, Source] = {}
        self.libraries: list[Package] = []  # built from source alone
        self.programs: list[Package] = []  # built against the libraries and the Python environment
        self.versions: dict[str, str] = {}
        self.environment: Package | None = None
        self.python: python_choice.Python | None = None
        self.request: Request | None = None
        self.lock: Lock | None = None
        self.mpi = self._add_mpi()
        self.folders = {"mpi": self.mpi.path}
        if "protobuf" in settings["components"]:
            source = catalog.protobuf(settings["protobuf_version"], settings["protobuf_sha256"])
            self.folders["protobuf"] = self._add_library("protobuf", source).path
        proof = self._package(
            "proof", own_sources.describe("proof", "roles/verify/files/proof"), {"mpi": self.mpi.path}
        )
        self.programs.append(proof)
        self.folders["proof"] = proof.path
        if python_choice.is_wanted(settings):
            self._add_python(lock_of)

    @property
    def packages(self) -> list[Package]:
        return [*self.libraries, *self.programs]

    @property
    def extensions(self) -> list[Package]:
        return [package for package in self.programs if "python" in package.uses]

    def distribution_packages(self, to_build: list[Package]) -> list[str]:
        needs = {"compiler", "ssh", *(need for each in self.packages for need in RECIPES[each.recipe].runtime)}
        needs |= {need for each in to_build for need in RECIPES[each.recipe].tools}
        if self.python and self.python.source is None:
            return platforms.package_names(self.distribution, {*needs, "python"}, self.python.series)
        return platforms.package_names(self.distribution, needs - {"python-headers"})

    def _add_mpi(self) -> Package:
        if self._settings["mpich_source"] == "wheel":
            return self._add_library("mpich", catalog.mpich(self.platform["arch"]), "mpich-wheel")
        if self.distribution.family != "deb":
            cause = "The collection knows the layout of Debian's and Ubuntu's package only."
            raise Refusal("This distribution's MPICH is not offered.", cause, "Use rankzero_mpich_source: wheel.")
        return self._add_library("mpich", Source("", f"from {self.distribution.name}", ""), "mpich-distribution")

    def _add_library(self, name: str, source: Source, recipe: str = "") -> Package:
        self.libraries.append(self._package(name, source, {}, recipe))
        self.versions[name] = source.version
        return self.libraries[-1]

    def _add_python(self, lock_of: Callable[[Request], Lock | None]) -> None:
        self.python = python_choice.choose(self._settings, self.distribution)
        home = self._add_library("cpython", self.python.source).path if self.python.source else "/usr"
        interpreter = f"{home}/bin/python{self.python.series}"
        self.request = python_choice.request(self._settings, self.platform, self.python)
        self.lock = lock_of(self.request)
        torch = self.lock and wheel(self.lock, "torch")
        self.versions["python"] = self.python.series
        self.versions["pytorch"] = torch["version"] if torch else python_choice.pytorch_version(self._settings)
        options = {"interpreter": interpreter, "torch": torch["sha256"] if torch else UNRESOLVED}
        extensions = self._extensions(self.request.torchvision, options)
        inputs = [self.lock, interpreter, self._settings["prefix"], [each.key for each in extensions]]
        key = digests.key(inputs) if self.lock else UNRESOLVED
        self.environment = Package("python", self.python.series, key, self._settings["prefix"], options=options)
        self.folders["python"] = self.environment.path
        for extension in extensions:
            # Not part of its key: an extension depends on PyTorch, not on what else the environment holds.
            extension.uses["python"] = self.environment.path
            self.programs.append(extension)

    def _extensions(self, torchvision: str, options: dict[str, str]) -> list[Package]:
        components, mpi, found = self._settings["components"], {"mpi": self.mpi.path}, []
        if "horovod" in components:
            cpu = {"cpu": " ".join(self.platform["cpu"])}
            found.append(self._package("horovod", catalog.HOROVOD, mpi, options={**options, **cpu}))
        if "pytorch_mpi" in components:
            found.append(
                self._package("torch_mpi", own_sources.describe("torch_mpi", "torch_mpi"), mpi, options=options)
            )
        if torchvision and self.lock and not wheel(self.lock, "torchvision"):
            source = catalog.torchvision(torchvision, self._settings["torchvision_sha256"])
            found.append(self._package("torchvision", source, {}, options=options))
        self.versions |= {each.name: each.version for each in found}
        self.versions |= {"torchvision": torchvision} if torchvision else {}
        return found

    def _package(
        self, name: str, source: Source, uses: Mapping[str, str], recipe: str = "", options: Mapping[str, str] = {}
    ) -> Package:
        recipe, prefix = recipe or name, self._settings["prefix"]
        # The wheel is only repacked, so hosts of different distributions share it. Hydra needs that: it starts
        # its proxy from the same path everywhere.
        machine = ("arch",) if recipe == "mpich-wheel" else ("release", "arch", "gcc")
        inputs = [recipe, RECIPES[recipe].revision, source.sha256, prefix, dict(uses), dict(options)]
        key = digests.key([*inputs, [self.platform[part] for part in machine]])
        key = UNRESOLVED if UNRESOLVED in options.values() else key
        self.sources[f"{name}-{key}"] = source
        return Package(name, source.version, key, prefix, recipe, source.sha256, dict(uses), dict(options))
