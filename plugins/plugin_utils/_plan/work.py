"""What one host has to install and build, and whether it can."""

from __future__ import annotations

from dataclasses import asdict
from typing import NamedTuple, cast

from ...module_utils._base.errors import Refusal
from ...module_utils._build.recipes.registry import RECIPES
from ...module_utils._model.host_plan import EnvironmentPlan, Fields, RequirementPlan, Work
from ...module_utils._model.package import Package
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._packages.built_for import MODULES
from .._pip.request import Request
from .._settings.lockfile import REWRITE
from .._stack.stack import Stack
from .._store.store import stored_artifact, stored_wheel
from .._versions import catalog, catalog_cuda


class _Sizes(NamedTuple):
    wheel_megabytes: int  # of PyTorch and what it needs, until the lock tells
    unpacked: float  # an environment with its compiled files, against its wheels


_FOR_CPUS, _FOR_GPUS = _Sizes(250, 5), _Sizes(3500, 2.5)
_SYSTEM_MEGABYTES = 500  # compilers and build tools
_TOOLKIT_MEGABYTES = 400  # NVIDIA's wheels with nvcc, unpacked


class WorkPlanner:
    """A host that shares its prefix and does not own it installs only the distribution's packages."""

    def __init__(self, host: PlannedHost, stack: Stack, writes: bool) -> None:
        self.host, self.stack = host, stack
        missing = [
            each for each in (*stack.packages, stack.environment) if each and each.path not in host.facts["installed"]
        ]
        self.to_install = [package for package in stack.packages if writes and package in missing]
        self.writes = writes
        self.needs_environment = writes and stack.environment in missing
        self.to_build: list[Package] = []

    def cuda_home(self) -> str:
        cuda, toolkits = self.stack.target.cuda, self.host.facts["cuda_toolkits"].items()
        return next((home for home, version in toolkits if cuda and version == cuda.toolkit), "")

    def can_build(self, package: Package) -> bool:
        can_probe = "cuda_aware" not in package.options or bool(self.host.facts["gpus"])
        is_extension = package in (*self.stack.extensions, *self.stack.questions)
        wheels_serve = is_extension and package.options.get("cuda") == catalog_cuda.TOOLKIT_IN_WHEELS
        return can_probe and (wheels_serve or not self.lacks_toolkit_for(package))

    def can_get_tools_for(self, package: Package) -> bool:
        settings = self.host.settings
        can_install = settings["manage_packages"] and not settings["offline"]
        return can_install or not self._missing(self.stack.needs([package]) - set(catalog.TOOLS))

    def lacks_toolkit_for(self, package: Package) -> bool:
        return "cuda" in package.options and not self.cuda_home()

    @property
    def _needs_toolkit_wheels(self) -> bool:
        return any(self.lacks_toolkit_for(package) for package in self.to_build)

    @property
    def pinned(self) -> dict[str, str]:
        """What it needs of the files that only the lock vouches for, by their names in the store."""
        pins = ((each.label, self.stack.pins.get(each.label)) for each in self.to_install)
        return {**{stored_artifact(label, sha256): sha256 for label, sha256 in pins if sha256}, **self._archive()}

    @property
    def tools(self) -> list[catalog.Source]:
        """Build programs that come as wheels, because the host has none, and its distribution cannot be asked."""

        def is_at_hand(name: str) -> bool:
            packaged = bool(self.stack.package_names([name]))
            return packaged and (self.host.settings["manage_packages"] or not self._missing({name}))

        wanted = [name for name in catalog.TOOLS if name in self.stack.needs(self.to_build) and not is_at_hand(name)]
        arch = self.stack.target.platform["arch"]
        found = [catalog.tool(name, arch) for name in wanted]
        if self._needs_toolkit_wheels:
            found += catalog_cuda.toolkit_wheels(arch)
        return found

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
        archive = self.stack.locked and self.stack.locked["packages"]
        return list(archive["names"]) if archive else []

    def check_packages(self) -> None:
        if self.host.settings["manage_packages"]:
            self._check_archive()
            return
        needs_compiler = self.to_build and "PATH" not in self.stack.target.platform["modules"]
        needs = self.stack.needs(self.to_build) - set(catalog.TOOLS)
        if not needs_compiler:
            needs.discard("compiler")
        if lacking := [name for name in self._missing(needs) if name != "ccache" or name in needs]:
            raise Refusal(
                f"The stack needs the packages {' '.join(lacking)}.",
                "They are not installed, and rankzero_manage_packages is off, as it is unless activation is system.",
                "Have them installed, name a compiler in rankzero_build_modules, or turn that variable on.",
                self.host.name,
            )

    def check_room(self, purges: bool) -> None:
        sizes = _FOR_GPUS if self.stack.target.cuda else _FOR_CPUS
        wheels = 0
        if self.needs_environment:
            known = [each.get("bytes", 0) for each in self.stack.lock["wheels"]] if self.stack.lock else [0]
            wheels = max(sum(known) >> 20, 0 if all(known) else sizes.wheel_megabytes)
        installed = sum(RECIPES[each.recipe].installed_megabytes for each in self.to_install if each.source)
        builds = sum(RECIPES[each.recipe].build_megabytes for each in self.to_build if each.source)
        if self._needs_toolkit_wheels:
            builds += _TOOLKIT_MEGABYTES
        needs = {
            "prefix": installed + int(wheels * sizes.unpacked),
            "builds": builds,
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

    @property
    def roles(self) -> set[str]:
        """Those that have a step to do here."""
        found = {self.stack.steps[each.label].role for each in (*self.to_install, *self.to_build)}
        if self.needs_environment:
            found |= {"python_env", *(self.stack.steps[each.label].role for each in self.stack.frameworks)}
        return found

    def plan(self) -> Work:
        settings = self.host.settings
        sources = [*(self.stack.sources[each.label] for each in self.to_build if each.source), *self.tools]
        return {
            "origin": {"store": settings["store"], "store_url": settings["store_url"]},
            "pins": self.stack.pins,
            "archive": self._archive(),
            "sources": [asdict(source) for source in sources],
            "builder": {
                "jobs": settings["build_jobs"],
                "ccache_size": settings["ccache_size"],
                "cuda_home": self.cuda_home(),
                "toolchain": self.stack.compiler_wrappers,
                "tools": [tool.sha256 for tool in self.tools],
            },
            "to_build": self._by_step(self.to_build),
            "to_start": self._to_start(),
            "to_unpack": self._by_step(self.to_install),
            "build_wheels": {
                package.label: {stored_wheel(each): each["sha256"] for each in self.stack.build_wheels(package)}
                for package in self.to_build
            },
            "requirements": {
                each.label: self._requirement(each) for each in self.to_build if each.label in self.stack.requirements
            },
            "environment": self._environment(),
        }

    def _to_start(self) -> dict[str, list[Fields]]:
        """A host runs one build at a time, since each takes all its cores and memory."""
        stack = self.stack
        before_or_after = (stack.folders["mpi"], stack.folders["proof"])
        slow = [each for each in self.to_build if RECIPES[each.recipe].compiles and each.path not in before_or_after]
        if len(slow) != 1:
            return {}
        if slow[0] in stack.standalone:
            return {"libraries": [asdict(slow[0])]}
        is_environment_final = not (stack.frameworks or stack.questions)
        return {"extensions": [asdict(slow[0])]} if slow[0] in stack.extensions and is_environment_final else {}

    def _requirement(self, package: Package) -> RequirementPlan:
        source, request = self.stack.requirements[package.label], cast(Request, self.stack.request)
        return {
            "name": source["name"],
            "line": request.line_for(source.get("line", source["name"])),
            "lock": request.key,
        }

    def _archive(self) -> dict[str, str]:
        """The distribution's packages, if they are to come from the store."""
        archive = self.stack.locked and self.stack.locked["packages"]
        if archive and self.host.settings["offline"] and self.missing_packages:
            return {archive["file"]: archive["sha256"]}
        return {}

    def _check_archive(self) -> None:
        held = self._archived_packages
        if self.host.settings["offline"] and (lacking := [name for name in self.missing_packages if name not in held]):
            cause = "rankzero_offline is on, and the lock file has no such package."
            remedy = f"Install them yourself. Or: {REWRITE}"
            raise Refusal(f"The stack needs the packages {' '.join(lacking)}.", cause, remedy, self.host.name)

    def _missing(self, needs: set[str]) -> list[str]:
        return [name for name in self.stack.package_names(needs) if name in self.host.facts["missing_packages"]]

    def _by_step(self, chosen: list[Package]) -> dict[str, list[Fields]]:
        found: dict[str, list[Fields]] = {}
        for package in (*self.stack.packages, *self.stack.questions):  # each comes after what it uses
            if package in chosen:
                found.setdefault(self.stack.steps[package.label].name, []).append(asdict(package))
        return found

    def _environment(self) -> EnvironmentPlan:
        if not (self.needs_environment and self.stack.environment and self.stack.lock):
            return {}
        return {
            "path": self.stack.environment.path,
            "interpreter": self.stack.environment.options["interpreter"],
            "wheels": {stored_wheel(each): each["sha256"] for each in self.stack.lock["wheels"]},
            "files": self.stack.environment_files,
            "frameworks": [each.path for each in self.stack.frameworks],
            "extensions": [each.path for each in self.stack.extensions],
            "user": self.stack.environment.options.get("user", ""),
            "user_sites": self.stack.target.user_env.get("sites", []),
            "imports": self._imports(),
            "variables": self.stack.mpi_environment,
        }

    def _imports(self) -> list[str]:
        versions = self.stack.versions
        frameworks = [module for name, module in MODULES.items() if name in versions]
        return ["numpy", *frameworks, *(name for each in self.stack.components for name in each.imports(versions))]
