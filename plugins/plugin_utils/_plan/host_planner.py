"""One host's share of the plan."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...module_utils._base.errors import Refusal
from ...module_utils._base.releases import numbers
from ...module_utils._system.hardware import INFINIBAND
from .._cluster import external_files
from .._settings import lockfile
from .._settings.settings import REMEMBERED
from .._stack import generation, mpi_choice
from .._stack.generation import Generation
from .._stack.planned_host import PlannedHost
from .._stack.stack import Stack
from . import history, host_plan, neighbours
from .cluster_plan import ClusterPlan
from .work import Work

# Another MPI under one of these names is a conflict even on a host that never had one.
_MPI_SONAMES = ("libmpi.so.1", "libmpi.so.12", "libmpi.so.20", "libmpi.so.40", "libmpich.so.12")
_COMMANDS = {"mpicc": "mpi", "mpiexec": "mpi", "protoc": "protobuf", "python": "python"}


class HostPlanner:
    """What lies in the prefix is decided for all the hosts that share it, and written by the first of them."""

    def __init__(self, host: PlannedHost, stack: Stack, cluster: ClusterPlan) -> None:
        self.host, self.stack, self._cluster = host, stack, cluster
        self.purge, self.new_account = cluster.purges[host.name], cluster.new_accounts.get(host.name, {})
        self._sharers = cluster.sharers[host.name]
        self.writer = self._sharers[0].name
        self.work = Work(host, stack, self.writer == host.name)
        self.other_mpis = [
            copy for each in self._sharers for copy in neighbours.other_mpis(each, cluster.purges[each.name])
        ]
        is_slurm = host.settings["launcher"] == "slurm"
        self._pmi = mpi_choice.pmi(stack.mpi, host.settings["slurm_mpi"], host.facts["pmi_plugins"]) if is_slurm else ""

    def check(self) -> None:
        neighbours.check_other_stacks(self.host)
        self.work.check_packages()
        external_files.check(self.host, self.stack, self.purge)
        self.work.check_room(bool(self.purge.removals))
        settings, soname = self.host.settings, self.stack.mpi.soname
        is_forced = not self.stack.mpi.is_linked_by_us and settings["activation"] != "module"
        if is_forced and soname in self.purge.needed_sonames and not settings["allow_shadowing"]:
            raise Refusal(
                f"The stack's MPI would take the place of a {soname} that other programs need.",
                f"It has to be first in the LD_LIBRARY_PATH of {settings['user']}; rankzero.stack.doctor lists them.",
                "Set rankzero_allow_shadowing to true, rankzero_activation to module, or rankzero_purge_dependents.",
                self.host.name,
            )

    def to_dict(self) -> dict[str, Any]:
        host, made = self.host, self._generation()
        new = history.followed(host.receipt, self._receipt(made))
        additions: dict[str, Any] = {"packages": self.work.missing_packages, "new_account": self.new_account}
        is_whole = made.path in host.facts["generations"] and self.stack.folders["launcher"] in host.facts["installed"]
        lacks_generation = self.writer == host.name and not is_whole
        return {
            **host_plan.of(host, self.writer, self._cluster.members, new, **additions),
            **self.work.to_dict(),
            "generation": made.to_dict() if lacks_generation else {},
            "removals": [asdict(removal) for removal in self.purge.removals],
            "python_site": external_files.python_site(self.stack),
        }

    def _generation(self) -> Generation:
        stack, not_in_cache, needed = self.stack, set(), set()
        for host in self._sharers:
            purge = self._cluster.purges[host.name]
            needed |= set(purge.needed_sonames)
            # A copy that stays keeps its place in the loader cache. Ours wins over it through RPATH and env.sh alone.
            not_in_cache |= {soname for path, soname in host.facts["cached"].items() if path in purge.remaining_paths}
            not_in_cache |= set(generation.own_libraries(stack) if host.settings["conflicts"] == "shadow" else ())
        if self.other_mpis or any(soname.startswith(("libmpi.so", "libmpich.so")) for soname in not_in_cache):
            # mpi4py's wheel takes the first that it finds, and would run it under the other MPI's launcher.
            not_in_cache |= {"libmpi.so", "libmpi.so.12"}
        folders = [*self.host.facts["aws_libraries"], *stack.module_libraries]
        if stack.mpi.recipe == "hpcx" and self.host.fabric == INFINIBAND:
            folders.insert(0, f"{stack.prefix}/current/mpi/nccl/lib")  # on EFA, it would hide AWS's plugin
        return Generation(
            stack, not_in_cache | needed, needed, folders, self._cluster.mixed, self._toolkit(), self._pmi
        )

    def _toolkit(self) -> str:
        """For the user's own builds: the one that the stack is built with, else the newest."""
        toolkits = self.host.facts["cuda_toolkits"] if "toolchain" in self.stack.folders else {}
        newest: str = max(toolkits, key=lambda home: numbers(toolkits[home]), default="")
        return newest and (self.work.cuda_home() or newest)

    def _receipt(self, made: Generation) -> dict[str, Any]:
        stack, settings, libraries = self.stack, self.host.settings, generation.own_libraries(self.stack)
        adopted = {name: stack.platform["adopted"].get(name, "") for name in ("library", "sha256")}
        homes = {**stack.folders, "mpi": f"{made.path}/mpi"}
        homes |= {"python": stack.own_python["path"]} if stack.own_python else {}
        names = {host.name if settings["join"] else "": host for host in self._sharers}
        return {
            "hosts": list(filter(None, names)),
            "user": settings["user"],
            "settings": {**{name: settings[name] for name in REMEMBERED}, **lockfile.shown(settings)},
            "platform": self.host.kind,
            "generation": made.path,
            "environment": asdict(made.environment(made.path, True)),
            "mixed": self._cluster.mixed,
            "other_mpi": bool(self.other_mpis),
            "outposts": {
                name: [asdict(entry) for entry in external_files.entries(host, stack, self._cluster.purges[host.name])]
                for name, host in names.items()
            },
            "folders": stack.folders,
            "versions": stack.versions,
            "mpi": {"family": stack.mpi.family, "flavour": stack.mpi.flavour, "pmi": self._pmi, **adopted},
            "cuda": stack.cuda and asdict(stack.cuda),
            "lock": stack.lock,
            "own_python": {name: stack.own_python[name] for name in ("path", "sites") if stack.own_python},
            "commands": {name: homes[part] for name, part in _COMMANDS.items() if part in homes},
            "libraries": {soname: file.rpartition("/lib/")[0] for soname, file in libraries.items()},
            "cached": [soname for soname in sorted(libraries) if f"loader/{soname}" in made.links],
            "banned": self._banned({*libraries, stack.mpi.soname}),
        }

    def _banned(self, own: set[str]) -> dict[str, list[str]]:
        purges, earlier = (
            [self._cluster.purges[host.name] for host in self._sharers],
            self.host.receipt.get("banned", {}),
        )
        sonames, paths = {*_MPI_SONAMES, *earlier.get("sonames", ())}, set(earlier.get("paths", ()))
        for purge in purges:
            own |= {*purge.remaining_sonames, *purge.remaining_paths, *purge.chosen_libraries}
            own |= set(purge.chosen_libraries.values())
            sonames |= set(purge.purged_sonames)
            paths |= set(purge.purged_paths)
        # An earlier run may have purged the very package that is now the stack's MPI.
        own |= {
            name for name in sonames | paths if "libmpich" in name and self.stack.mpi.recipe == "mpich-distribution"
        }
        return {"sonames": sorted(sonames - own), "paths": sorted(paths - own)}
