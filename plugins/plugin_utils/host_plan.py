"""One host's share of the plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..module_utils.build.recipes.table import RECIPES
from ..module_utils.errors import Refusal
from ..module_utils.host import platforms
from ..module_utils.stack import receipt
from ..module_utils.stack.package import Package
from . import generation, purge_policy
from .fleet import Host
from .settings import REMEMBERED
from .stack import Stack

# Another MPI under one of these names is a conflict even on a host that never had one.
_OTHER_MPIS = ("libmpi.so.1", "libmpi.so.20", "libmpi.so.40", "libmpich.so.12")
_COMMANDS = {"mpicc": "mpi", "mpiexec": "mpi", "mpirun": "mpi", "protoc": "protobuf", "python": "python"}
_IMPORTS = {"pytorch": "torch", "horovod": "horovod.torch", "torch_mpi": "torch_mpi", "torchvision": "torchvision"}
_WHEEL_MEGABYTES = 250  # the CPU build of PyTorch and its dependencies, until the lock tells
_UNPACKED = 5  # an environment with its compiled files, against its wheels
_SYSTEM_MEGABYTES = 500  # compilers and build tools


def conflicts(hosts: Sequence[Host], purging: bool) -> dict[str, purge_policy.PurgePlan]:
    scans = {host.name: host.facts["scan"] for host in hosts}
    return purge_policy.decide_fleet(scans, {host.name: _policy(host, purging) for host in hosts})


def _policy(host: Host, purging: bool) -> purge_policy.Policy:
    settings, platform = host.settings, host.facts["platform"]
    chosen = ["mpich"] if settings["mpich_source"] == "distribution" else []
    return purge_policy.Policy(
        mode=settings["conflicts"] if purging else "shadow",
        keep=settings["purge_keep"],
        remove=settings["purge_paths"],
        allow_dependents=settings["purge_dependents"],
        user=settings["user"],
        chosen_packages=platforms.package_names(platforms.find(platform["release"], platform["arch"]), chosen),
        protobuf="protobuf" in settings["components"],
    )


class HostPlan:
    def __init__(self, host: Host, stack: Stack, purge: purge_policy.PurgePlan) -> None:
        self.host, self.stack, self.purge = host, stack, purge
        installed = host.facts["installed"]
        self.to_install = [package for package in stack.packages if package.path not in installed]
        self.needs_environment = stack.environment is not None and stack.environment.path not in installed
        self.to_build: list[Package] = []

    @property
    def missing_packages(self) -> list[str]:
        wanted = self.stack.distribution_packages(self.to_build)
        return [name for name in wanted if name in self.host.facts["missing_packages"]]

    def check_room(self) -> None:
        lock = self.stack.lock
        wheels = sum(each["bytes"] for each in lock["wheels"]) >> 20 if lock else _WHEEL_MEGABYTES
        wheels *= self.needs_environment
        needs = {
            "prefix": sum(RECIPES[each.recipe].installed_megabytes for each in self.to_install) + wheels * _UNPACKED,
            "builds": sum(RECIPES[each.recipe].build_megabytes for each in self.to_build),
            "quarantine": 200 if self.purge.removals else 0,
            "system": _SYSTEM_MEGABYTES if self.missing_packages else 0,
            "transfers": wheels + (50 if self.to_install else 0),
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
        host, stack, prefix = self.host, self.stack, self.host.settings["prefix"]
        libraries = generation.own_libraries(stack.folders, stack.versions)
        purge, shadowing = self.purge, host.settings["conflicts"] == "shadow"
        # A copy that stays keeps its place in the loader cache. Ours wins over it through RPATH and env.sh alone.
        staying = [soname for path, soname in host.facts["cached"].items() if path in purge.remaining_paths]
        not_in_cache = list(libraries) if shadowing else [*staying, *purge.needed_sonames]
        described = generation.describe(prefix, stack.folders, libraries, not_in_cache, purge.needed_sonames)
        return {
            **{name: host.facts[name] for name in ("account", "interface", "system_bashrc")},
            "settings": host.settings,
            "sources": [asdict(stack.sources[each.label]) for each in self.to_build if each.source],
            "distribution_packages": self.missing_packages,
            "libraries": self._stage(stack.libraries),
            "programs": self._stage(stack.programs),
            "environment": self._environment(),
            "generation": described,
            "removals": [asdict(removal) for removal in purge.removals],
            "expect": {receipt.path(prefix): host.facts["receipt_sha256"]},
            "receipt": self._receipt(described, libraries),
        }

    def _stage(self, packages: list[Package]) -> dict[str, list[dict[str, Any]]]:
        lists = {"build": self.to_build, "install": self.to_install}
        return {verb: [asdict(each) for each in packages if each in chosen] for verb, chosen in lists.items()}

    def _environment(self) -> dict[str, Any]:
        if not (self.needs_environment and self.stack.environment and self.stack.lock):
            return {}
        return {
            "path": self.stack.environment.path,
            "interpreter": self.stack.environment.options["interpreter"],
            "wheels": {each["file"]: each["sha256"] for each in self.stack.lock["wheels"]},
            "extensions": [each.path for each in self.stack.extensions],
            "imports": [module for name, module in _IMPORTS.items() if name in self.stack.versions],
        }

    def _receipt(self, described: dict[str, Any], libraries: dict[str, str]) -> dict[str, Any]:
        stack, purge, earlier = self.stack, self.purge, self.host.receipt.get("banned", {})
        allowed = {*libraries, *purge.remaining_sonames, *purge.remaining_paths}
        packaged = stack.mpi.recipe == "mpich-distribution"

        def banned(*names: str) -> list[str]:
            """An earlier run may have purged the very package that is now the stack's MPI."""
            return sorted(name for name in set(names) - allowed if not (packaged and "libmpich" in name))

        return {
            "member": self.host.name,
            "user": self.host.settings["user"],
            "settings": {name: self.host.settings[name] for name in REMEMBERED},
            "generation": described["path"],
            "folders": stack.folders,
            "versions": stack.versions,
            "lock": stack.lock,
            "commands": {name: stack.folders[part] for name, part in _COMMANDS.items() if part in stack.folders},
            "libraries": {soname: file.rpartition("/lib/")[0] for soname, file in libraries.items()},
            "cached": [soname for soname in sorted(libraries) if f"loader/{soname}" in described["links"]],
            "banned": {
                "sonames": banned(*_OTHER_MPIS, *earlier.get("sonames", ()), *purge.purged_sonames),
                "paths": banned(*earlier.get("paths", ()), *purge.purged_paths),
            },
        }
