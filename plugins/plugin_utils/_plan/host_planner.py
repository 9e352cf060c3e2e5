"""Works out one host's plan for `site`."""

from __future__ import annotations

from dataclasses import asdict
from typing import cast

from ...module_utils._base.errors import Refusal
from ...module_utils._base.releases import numbers
from ...module_utils._model.host_plan import HostPlan
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._model.receipt import Banned, Receipt
from ...module_utils._model.settings import Settings, by_name
from .._cluster import external_files
from .._settings.variables import IN_THE_RECEIPT
from .._stack import generation, mpi_fit
from .._stack.generation import Generation
from .._stack.stack import Stack
from . import history, host_plan, neighbours
from .cluster_plan import ClusterPlan
from .work import WorkPlanner

# Another MPI under one of these names is a conflict even on a host that never had one.
_MPI_SONAMES = ("libmpi.so.1", "libmpi.so.12", "libmpi.so.20", "libmpi.so.40", "libmpich.so.12")


class HostPlanner:
    """What lies in the prefix is decided for all the hosts that share it, and written by the first of them."""

    def __init__(self, host: PlannedHost, stack: Stack, cluster: ClusterPlan) -> None:
        self.host, self.stack, self.cluster = host, stack, cluster
        self.purge, self.new_account = cluster.purges[host.name], cluster.new_accounts.get(host.name, {})
        self._peers = cluster.prefix_peers[host.name]
        self.prefix_owner = self._peers[0].name
        self.work = WorkPlanner(host, stack, writes=self.prefix_owner == host.name)
        self.other_mpis = [
            copy for peer in self._peers for copy in neighbours.other_mpis(peer, cluster.purges[peer.name])
        ]
        self._pmi = ""
        if host.settings["launcher"] == "slurm":
            self._pmi = mpi_fit.pmi(stack.mpi.family, host.settings["slurm_mpi"], host.facts["pmi_plugins"])

    def check(self) -> None:
        neighbours.check_other_stacks(self.host)
        if self.stack.python:
            mpi_fit.check_own_pytorch(self.host, self.stack.mpi.soname)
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

    def plan(self) -> HostPlan:
        host, made, work = self.host, self._generation(), self.work.plan()
        is_whole = made.path in host.facts["generations"] and self.stack.folders["launcher"] in host.facts["installed"]
        work["generation"] = made.to_plan() if self.prefix_owner == host.name and not is_whole else {}
        found = host_plan.of(
            host,
            self.prefix_owner,
            self.cluster.members,
            history.followed(host.receipt, self._receipt(made)),
            packages=self.work.missing_packages,
            new_account=self.new_account,
        )
        found["work"] = work
        found["removals"] = [asdict(removal) for removal in self.purge.removals]
        found["python_site"] = external_files.python_site(self.stack)
        return found

    def _generation(self) -> Generation:
        stack, not_in_cache, needed = self.stack, set(), set()
        for host in self._peers:
            purge = self.cluster.purges[host.name]
            needed |= set(purge.needed_sonames)
            # A copy that stays keeps its place in the loader cache. Ours wins over it through RPATH and env.sh alone.
            not_in_cache |= {soname for path, soname in host.facts["cached"].items() if path in purge.remaining_paths}
            if host.settings["conflicts"] == "shadow":
                not_in_cache |= set(generation.libraries_of(stack))
        if self.other_mpis or any(soname.startswith(("libmpi.so", "libmpich.so")) for soname in not_in_cache):
            # mpi4py's wheel takes the first that it finds, and would run it under the other MPI's launcher.
            not_in_cache |= {"libmpi.so", stack.mpi.soname}
        folders = [*stack.gpu_libraries, *self.host.facts["aws_libraries"], *stack.module_libraries]
        if for_fabric := stack.mpi.fabric_libraries.get(self.host.fabric):
            folders.insert(0, f"{stack.prefix}/current/mpi/{for_fabric}")
        return Generation(stack, not_in_cache | needed, needed, folders, self.cluster.mixed, self._toolkit(), self._pmi)

    def _toolkit(self) -> str:
        """For the user's own builds: the one that the stack is built with, else the newest."""
        toolkits = self.host.facts["cuda_toolkits"]
        if not (toolkits and self.stack.compiler_wrappers):
            return ""
        return self.work.cuda_home() or max(toolkits, key=lambda home: numbers(toolkits[home]))

    def _receipt(self, made: Generation) -> Receipt:
        stack, settings, libraries = self.stack, self.host.settings, generation.libraries_of(self.stack)
        adopted, user_env = stack.target.platform["adopted"], stack.target.user_env
        peers = {host.name if settings["join"] else host_plan.IMAGE: host for host in self._peers}
        return {
            "hosts": [name for name in peers if name != host_plan.IMAGE],
            "user": settings["user"],
            "settings": cast(Settings, {name: by_name(self.host.settings_to_store)[name] for name in IN_THE_RECEIPT}),
            "platform": self.host.kind,
            "generation": made.path,
            "environment": made.for_jobs(made.path).to_receipt(),
            "mixed": self.cluster.mixed,
            "other_mpi": bool(self.other_mpis),
            "outposts": {
                name: [asdict(entry) for entry in external_files.entries(host, stack, self.cluster.purges[host.name])]
                for name, host in peers.items()
            },
            "folders": stack.folders,
            "versions": stack.versions,
            "mpi": {
                "family": stack.mpi.family,
                "flavour": stack.mpi.flavour,
                "pmi": self._pmi,
                "library": adopted.get("library", ""),
                "sha256": adopted.get("sha256", ""),
            },
            "cuda": asdict(stack.target.cuda) if stack.target.cuda else None,
            "lock": stack.lock,
            "own_python": {"path": user_env["path"], "sites": user_env["sites"]} if user_env else {},
            "commands": self._commands(made),
            "libraries": {soname: file.rpartition("/lib/")[0] for soname, file in libraries.items()},
            "cached": [soname for soname in sorted(libraries) if f"loader/{soname}" in made.links],
            "banned": self._banned({*libraries, stack.mpi.soname}),
        }

    def _commands(self, made: Generation) -> dict[str, str]:
        """Each with the folder in which the job user's shells have to find it."""
        stack = self.stack
        found = dict.fromkeys(("mpicc", "mpiexec"), f"{made.path}/mpi")
        found |= {command: stack.folders[each.name] for each in stack.components for command in each.commands}
        if "python" in stack.folders:
            found["python"] = stack.target.home_of_users_python or stack.folders["python"]
        return found

    def _banned(self, allowed: set[str]) -> Banned:
        earlier = self.host.receipt.get("banned", Banned(sonames=[], paths=[]))
        sonames, paths = {*_MPI_SONAMES, *earlier["sonames"]}, set(earlier["paths"])
        for purge in (self.cluster.purges[host.name] for host in self._peers):
            allowed |= {*purge.remaining_sonames, *purge.remaining_paths}
            allowed |= {*purge.chosen_libraries, *purge.chosen_libraries.values()}
            sonames |= set(purge.purged_sonames)
            paths |= set(purge.purged_paths)
        # An earlier run may have purged the very package that is now the stack's MPI.
        for need in self.stack.mpi.system_needs:
            allowed |= {name for name in sonames | paths if f"lib{need}" in name}
        return {"sonames": sorted(sonames - allowed), "paths": sorted(paths - allowed)}
