"""The stack's Python environment on one platform, and the packages that are compiled against it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._base import digests
from ...module_utils._base.errors import Refusal
from ...module_utils._model.package import Package
from .._pip import wheels
from .._pip.wheels import Lock, Request
from .._settings.settings import FRAMEWORKS, Settings
from .._sources import bundled_sources
from .._sources.pytorch_source import PytorchTree
from .._versions import catalog, frameworks
from .._versions.catalog import UNRESOLVED, Source
from .cuda_choice import Cuda
from .python_choice import Python

_CUDNN = ("cudnn_include", "cudnn_lib")
# Stack.package: name, source, uses, recipe, options, and the versions of what it is compiled beside.
MakePackage = Callable[[str, Source, Mapping[str, str], str, Mapping[str, str], Mapping[str, str]], Package]


@dataclass
class PythonStack:
    """Without a lock, as in check mode, what depends on the wheels is unresolved."""

    settings: Settings
    platform: Mapping[str, Any]
    python: Python
    request: Request
    lock: Lock | None
    cuda: Cuda | None
    instructions: Sequence[str]  # all that the CPU has
    tree: PytorchTree | None  # of a PyTorch that is built from source
    versions: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        locked = {each["name"]: each for each in self.lock["wheels"]} if self.lock else {}
        self._held: dict[str, Mapping[str, Any]] = {**self.platform["own_python"].get("packages", {}), **locked}
        chosen = self.python.versions
        self._frameworks = [name for name in FRAMEWORKS if name in chosen]
        self.versions = {
            name: frameworks.find(self._held, name).get("version", chosen[name])
            for name in ("pytorch", "tensorflow", "mxnet", "torchvision", "horovod")
            if name in chosen
        }
        self.versions["python"] = self.python.series
        self.versions |= {name: "" for name in ("torch_mpi", "pytorch_mpi") if name in chosen}
        self.versions |= self._cuda_versions(self.cuda) if self.cuda else {}

    def packages(
        self, make: MakePackage, interpreter: str, folders: Mapping[str, str]
    ) -> tuple[Package, list[Package], list[Package]]:
        """The environment, the frameworks that are compiled in it, and the extensions that are compiled after them."""
        own = self.platform["own_python"]
        options = {"interpreter": interpreter}
        options |= {"sites": ":".join(own["sites"]), "user": self.settings["user"]} if own else {}
        editable = self.settings["pytorch_editable"] if self.tree else ""
        options |= {"user": self.settings["user"]} if editable else {}
        built = [self._pytorch(make, self.tree, options, folders)] if self.tree else []
        self._held |= {"torch": {"sha256": built[0].key}} if built else {}
        sites = {"sites": ":".join([editable, *own.get("sites", ())])} if editable else {}
        extensions = self._extensions(make, options | sites, {"mpi": folders["mpi"]})
        inputs = [self.lock, options, self.settings["prefix"], [each.key for each in (*built, *extensions)]]
        key = digests.key(inputs) if self.lock else UNRESOLVED
        environment = Package("python", self.python.series, key, self.settings["prefix"], options=options)
        for extension in (*built, *extensions):
            # Not part of its key: an extension depends on the frameworks, not on what else the environment holds.
            extension.uses["python"] = environment.path
        return environment, built, extensions

    def _pytorch(
        self, make: MakePackage, tree: PytorchTree, of_python: Mapping[str, str], folders: Mapping[str, str]
    ) -> Package:
        settings, uses = self.settings, {"mpi": folders["mpi"]}
        options = {
            **of_python,
            "version": tree.source.version,
            "backend": tree.backend,
            "top": tree.top,
            "variables": json.dumps(settings["pytorch_build_variables"]),
            # Only a major release of NumPy is worth hours of compiling.
            "numpy": self._held["numpy"]["version"].partition(".")[0] if self.lock else UNRESOLVED,
            **({"system_libs": "yes"} if settings["pytorch_system_libs"] else {}),
        }
        if self.cuda:
            options |= self.cuda.options | {name: settings[name] for name in _CUDNN if settings[name]}
            options |= {"cuda_aware": "yes"} if settings["pytorch_force_cuda_aware"] else {}
        elif unused := [name for name in (*_CUDNN, "pytorch_force_cuda_aware") if settings[name]]:
            remedy = "Unset it, or set rankzero_accelerator to cuda."
            raise Refusal(f"rankzero_{unused[0]} would have no effect.", "The stack is for CPUs.", remedy)
        recipe = "pytorch-cuda" if self.cuda else "pytorch"
        if tree.host:
            recipe, uses = "pytorch-editable", {**uses, "toolchain": folders["toolchain"]}
            options |= {"editable": settings["pytorch_editable"], "host": tree.host}
        return make("pytorch", tree.source, uses, recipe, options, {})

    def _extensions(self, make: MakePackage, options: Mapping[str, str], mpi: Mapping[str, str]) -> list[Package]:
        def against(
            name: str, recipe: str, source: Source, uses: Mapping[str, str], *names: str, **more: str
        ) -> Package:
            digests = {f"{each}_sha256": self._digest(each) for each in names}
            beside = {each: self.versions[each] for each in names if each in self._frameworks}
            return make(name, source, uses, recipe, {**options, **digests, **more}, beside)

        for_gpus, found = self.cuda.options if self.cuda else {}, []
        if "horovod" in self.versions:
            more = {"cpu": " ".join(self.platform["cpu"]), **for_gpus}
            more |= {"nccl": self.versions["nccl"]} if "nccl" in self.versions else {}
            found.append(against("horovod", "horovod", catalog.HOROVOD, mpi, *self._frameworks, **more))
        if "torch_mpi" in self.versions:
            found.append(
                against("torch_mpi", "torch_mpi", bundled_sources.describe("torch_mpi", "torch_mpi"), mpi, "pytorch")
            )
        if self.request.torchvision and self.lock and "torchvision" not in self._held:
            source = catalog.torchvision(self.request.torchvision, self.settings["torchvision_sha256"])
            found.append(against("torchvision", "torchvision", source, {}, "pytorch", **for_gpus))
        for each in self.lock["sources"] if self.lock else ():
            source = Source(each["file"], each["version"], each["sha256"], requirement=wheels.pinned(each))
            names = (*self._frameworks, "numpy", *each["builds_with"])
            # Nothing tells whether it compiles with -march=native.
            more = {"cpu": " ".join(self.instructions), **(for_gpus if for_gpus.get("cuda") else {})}
            found.append(against(f"py_{each['name']}", "requirement", source, mpi, *names, **more))
        return found

    def _digest(self, name: str) -> str:
        held = frameworks.find(self._held, name) if name in frameworks.DISTRIBUTIONS else self._held.get(name, {})
        return str(held.get("sha256", "" if self.lock else UNRESOLVED))

    def _cuda_versions(self, cuda: Cuda) -> dict[str, str]:
        if self.lock is None:
            return {"cuda": cuda.build or cuda.toolkit}
        if (nccl := self._held.get(f"nvidia_nccl_cu{cuda.major}")) is None:
            raise Refusal(
                f"PyTorch {self.versions['pytorch']} is not the build for CUDA {cuda.build} that was expected.",
                f"It does not bring NCCL for CUDA {cuda.major} as a wheel.",
                "Name the build in rankzero_pytorch_version, such as 2.13.0+cu126. In an environment of your own, "
                "install PyTorch with pip.",
            )
        return {"cuda": cuda.build or cuda.toolkit, "nccl": nccl["version"]}
