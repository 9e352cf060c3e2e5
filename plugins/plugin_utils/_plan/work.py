"""What one host has to install and build, and whether it can."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...module_utils._base.errors import Refusal
from ...module_utils._build.recipes.registry import RECIPES
from ...module_utils._model.package import Package
from ...module_utils._packages.built_for import MODULES
from .._settings.lockfile import REWRITE
from .._stack.planned_host import PlannedHost
from .._stack.stack import Stack
from .._store.store import stored_artifact, stored_wheel
from .._versions import catalog

_WHEEL_MEGABYTES = {False: 250, True: 3500}  # PyTorch and what it needs, without and with CUDA, until the lock tells
_UNPACKED = {False: 5, True: 2.5}  # an environment with its compiled files, against its wheels
_SYSTEM_MEGABYTES = 500  # compilers and build tools


class Work:
    """A host that shares its prefix and is not the writer installs only the distribution's packages."""

    def __init__(self, host: PlannedHost, stack: Stack, writes: bool) -> None:
        self.host, self.stack = host, stack
        missing = [
            each for each in (*stack.packages, stack.environment) if each and each.path not in host.facts["installed"]
        ]
        self.to_install = [package for package in stack.packages if writes and package in missing]
        self.needs_environment = writes and stack.environment in missing
        self.to_build: list[Package] = []

    def cuda_home(self) -> str:
        toolkits = self.host.facts["cuda_toolkits"].items()
        return next((home for home, version in toolkits if self.stack.cuda and version == self.stack.cuda.toolkit), "")

    def can_build(self, package: Package) -> bool:
        can_probe = "cuda_aware" not in package.options or bool(self.host.facts["gpus"])
        return can_probe and ("cuda" not in package.options or bool(self.cuda_home()))

    @property
    def pinned(self) -> dict[str, str]:
        """What it needs of the files that only the lock vouches for, by their names in the store."""
        pins = ((each.label, self.stack.pins.get(each.label)) for each in self.to_install)
        return {**{stored_artifact(label, sha256): sha256 for label, sha256 in pins if sha256}, **self._archive()}

    @property
    def tools(self) -> list[catalog.Source]:
        """Build programs that come as wheels, because the distribution has none or may not be asked."""

        def is_at_hand(name: str) -> bool:
            packaged = bool(self.stack.package_names([name]))
            return packaged and (self.host.settings["manage_packages"] or not self._missing({name}))

        wanted = [name for name in catalog.TOOLS if name in self.stack.needs(self.to_build) and not is_at_hand(name)]
        return [catalog.tool(name, self.stack.platform["arch"]) for name in wanted]

    @property
    def missing_packages(self) -> list[str]:
        if not self.host.settings["manage_packages"]:
            return []
        wished = set(self._missing(self.stack.wishes)) - set(self.unmet_wishes)
        return sorted({*self._missing(self.stack.needs(self.to_build)), *wished})

    @property
    def unmet_wishes(self) -> list[str]:
        """The packages that jobs may want, and that this run cannot install."""
        missing = self._missing(self.stack.wishes)
        if not self.host.settings["manage_packages"]:
            return missing
        if self.host.settings["offline"]:
            return [name for name in missing if name not in self._archived_packages]
        return []

    @property
    def _archived_packages(self) -> list[str]:
        return list((self.stack.locked.get("packages") or {}).get("names", ()))

    def check_packages(self) -> None:
        if self.host.settings["manage_packages"]:
            self._check_archive()
            return
        needs_compiler = self.to_build and "PATH" not in self.stack.platform["modules"]
        needs = self.stack.needs(self.to_build) - {*catalog.TOOLS, *(() if needs_compiler else ["compiler"])}
        if lacking := [name for name in self._missing(needs) if name != "ccache" or name in needs]:
            raise Refusal(
                f"The stack needs the packages {' '.join(lacking)}.",
                "They are not installed, and rankzero_manage_packages is off, as it is unless activation is system.",
                "Have them installed, name a compiler in rankzero_build_modules, or turn that variable on.",
                self.host.name,
            )

    def check_room(self, purges: bool) -> None:
        lock, for_gpus = self.stack.lock, self.stack.cuda is not None
        wheels = sum(each["bytes"] for each in lock["wheels"]) >> 20 if lock else _WHEEL_MEGABYTES[for_gpus]
        wheels *= self.needs_environment
        installed = sum(RECIPES[each.recipe].installed_megabytes for each in self.to_install if each.source)
        needs = {
            "prefix": installed + int(wheels * _UNPACKED[for_gpus]),
            "builds": sum(RECIPES[each.recipe].build_megabytes for each in self.to_build if each.source),
            "quarantine": 200 if purges else 0,
            "system": _SYSTEM_MEGABYTES if self.missing_packages else 0,
            "transfers": wheels + installed // 3,
        }
        rooms = self.host.facts["room"]
        for room in rooms.values():
            sharing = [place for place in needs if needs[place] and rooms[place]["device"] == room["device"]]
            needed, free = sum(needs[place] for place in sharing), room["free"] >> 20
            if needed > free:
                detail = ", ".join(f"{needs[place]} MB in {rooms[place]['path']}" for place in sharing)
                raise Refusal(
                    "There is too little disk space.",
                    f"The run needs about {needed} MB on one file system ({detail}), and {free} MB are free.",
                    "Free or add space there. rankzero_prefix moves the stack to another disk.",
                    self.host.name,
                )

    def to_dict(self) -> dict[str, Any]:
        sources = [*(self.stack.sources[each.label] for each in self.to_build if each.source), *self.tools]
        return {
            "origin": {name: self.host.settings[name] for name in ("store", "store_url")},
            "pins": self.stack.pins,
            "archive": self._archive(),
            "sources": [asdict(source) for source in sources],
            "builder": {
                "jobs": self.host.settings["build_jobs"],
                "ccache_size": self.host.settings["ccache_size"],
                "cuda_home": self.cuda_home(),
                "toolchain": self.stack.folders.get("toolchain", ""),
                "tools": [tool.sha256 for tool in self.tools],
            },
            "libraries": self._stage(self.stack.libraries),
            "frameworks": self._stage(self.stack.frameworks),
            "programs": self._stage(self.stack.programs),
            "environment": self._environment(),
        }

    def _archive(self) -> dict[str, str]:
        """The distribution's packages, if they are to come from the store."""
        archive = self.stack.locked.get("packages")
        is_needed = archive and self.host.settings["offline"] and self.missing_packages
        return {archive["file"]: archive["sha256"]} if archive and is_needed else {}

    def _check_archive(self) -> None:
        held = self._archived_packages
        if self.host.settings["offline"] and (lacking := [name for name in self.missing_packages if name not in held]):
            cause = "rankzero_offline is on, and the lock file has no such package."
            remedy = f"Install them yourself. Or: {REWRITE}"
            raise Refusal(f"The stack needs the packages {' '.join(lacking)}.", cause, remedy, self.host.name)

    def _missing(self, needs: set[str]) -> list[str]:
        return [name for name in self.stack.package_names(needs) if name in self.host.facts["missing_packages"]]

    def _stage(self, packages: list[Package]) -> dict[str, list[dict[str, Any]]]:
        lists = {"build": self.to_build, "install": self.to_install}
        return {verb: [asdict(each) for each in packages if each in chosen] for verb, chosen in lists.items()}

    def _environment(self) -> dict[str, Any]:
        if not (self.needs_environment and self.stack.environment and self.stack.lock):
            return {}
        return {
            "path": self.stack.environment.path,
            "interpreter": self.stack.environment.options["interpreter"],
            "wheels": {stored_wheel(each["file"]): each["sha256"] for each in self.stack.lock["wheels"]},
            "frameworks": [each.path for each in self.stack.frameworks],
            "extensions": [each.path for each in self.stack.extensions],
            "user": self.stack.environment.options.get("user", ""),
            "own_sites": self.stack.own_python.get("sites", []),
            "imports": self._imports(),
            "variables": self.stack.mpi_environment,
        }

    def _imports(self) -> list[str]:
        versions = self.stack.versions
        modules = [module for name, module in MODULES.items() if name in versions]
        horovod = [f"horovod.{module}" for module in modules if "horovod" in versions]
        return ["numpy", *modules, *horovod, *(name for name in ("torch_mpi", "torchvision") if name in versions)]
