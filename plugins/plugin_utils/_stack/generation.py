"""What a generation holds: links to the packages, folders of libraries for the loader, and the shell scripts."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._base import digests, formats
from ...module_utils._build import mpi_runtime
from ...module_utils._model.layout import GENERATION_CONTENTS, GENERATION_VARIABLE, MPI_PACKAGE
from .._versions import catalog_protobuf
from . import launchers
from .shell_environment import HEADER, ShellEnvironment, network_script, sourcing
from .stack import Stack

WITHOUT_MPI = "tools-without-mpi.sh"  # for other users, on a host where their own MPI stays


def own_libraries(stack: Stack) -> dict[str, str]:
    """Soname -> file: MPICH's and protobuf's own, never the UCX or libfabric that come with them."""
    names = ("libmpi.so", "libmpi.so.12") if stack.mpi.is_linked_by_us else ()
    found = dict.fromkeys(names, f"{stack.folders['mpi']}/lib/libmpi.so.12")
    if "protobuf" in stack.folders:
        sonames = catalog_protobuf.sonames(stack.versions["protobuf"])
        found |= {soname: f"{stack.folders['protobuf']}/lib/{soname}" for soname in sonames}
    return found


@dataclass(frozen=True)
class Generation:
    stack: Stack
    not_in_cache: Collection[str]
    not_in_shells: Collection[str]
    host_libraries: Sequence[str]  # folders of the host's that every rank needs
    # A launcher starts its remote half from its own path. Where the members' MPIs have other keys, only the path
    # through `current` is the same on all.
    mixed: bool
    cuda_home: str  # for the user's own builds
    pmi: str

    @property
    def links(self) -> dict[str, str]:
        libraries = own_libraries(self.stack)
        # ldconfig would file libmpi.so under the soname libmpi.so.12 as well.
        not_in_cache = {*self.not_in_cache, *(["libmpi.so"] if "libmpi.so.12" in self.not_in_cache else [])}
        for_shells = {soname: file for soname, file in libraries.items() if soname not in self.not_in_shells}
        return {
            **{MPI_PACKAGE if name == "mpi" else name: folder for name, folder in self.stack.folders.items()},
            **{f"loader/{soname}": file for soname, file in libraries.items() if soname not in not_in_cache},
            **{f"lib/{soname}": file for soname, file in for_shells.items()},
            **{f"lib-without-mpi/{soname}": file for soname, file in for_shells.items() if "libmpi" not in soname},
        }

    @property
    def path(self) -> str:
        return f"{self.stack.prefix}/generations/{digests.key([self.links, self._scripts('')])}"

    def to_dict(self) -> dict[str, Any]:
        """The options of the `generation` module."""
        packages = [each.path for each in (*self.stack.packages, self.stack.environment) if each]
        launcher = self.stack.folders["launcher"]
        contents = formats.dumps({"packages": [*packages, launcher], "versions": self.stack.versions})
        return {
            "path": self.path,
            "links": self.links,
            "files": {**self._scripts(self.path), GENERATION_CONTENTS: contents},
            "packages": {launcher: launchers.package_files()},
        }

    def environment(self, path: str, for_jobs: bool) -> ShellEnvironment:
        """Other users than the job user get the tools only: OPAL_PREFIX would break an Open MPI of their own."""
        current = f"{self.stack.prefix}/current"
        folders = {**self.stack.folders, **({"mpi": f"{current}/{MPI_PACKAGE}"} if self.mixed else {})}
        mpi_home = f"{current if self.mixed else path}/mpi"  # with our scripts for the launchers
        tools = [name for name in ("mpi", "protobuf") if name in folders]
        # The user's own environment may have an mpicc or a protoc, so it comes after ours.
        programs = [*tools, *(["python"] if for_jobs and "python" in folders else [])]
        own = [f"{self.stack.own_python['path']}/bin"] if self.stack.own_python and "python" in programs else []
        compilers = ("bin", "cuda") if self.cuda_home else ("bin",)
        needs = (
            mpi_runtime.of(self.stack.mpi.recipe, self.stack.mpi.options, folders["mpi"])
            if for_jobs
            else mpi_runtime.Runtime()
        )
        # Resolved paths, so that a running job stays with its generation. The launcher hands its variables to every
        # rank, and a host of another platform has other keys: there, the entries under `current` apply.
        lists: dict[str, Sequence[str]] = {
            "PATH": [
                *(f"{folders['toolchain']}/{name}" for name in compilers if for_jobs and "toolchain" in folders),
                *dict.fromkeys([f"{mpi_home}/bin", *(f"{folders[name]}/bin" for name in tools)]),
                *own,
                *(f"{folders[name]}/bin" for name in programs if name not in tools),
                *(f"{current}/{name}/bin" for name in programs if name != "mpi"),
            ],
            "LD_LIBRARY_PATH": [
                *needs.library_folders,
                *(f"{path}/lib", f"{current}/lib"),
                *(self.host_libraries if for_jobs else ()),
            ],
            "PKG_CONFIG_PATH": [f"{folders[name]}/lib/pkgconfig" for name in tools],
            "CMAKE_PREFIX_PATH": [folders[name] for name in tools],
        }
        lists |= self._for_protobuf_builds()
        # mpi4py would look for an MPI in the user's environment first.
        for_mpi4py = {"MPI4PY_LIBMPI": f"{folders['mpi']}/lib/{self.stack.mpi.soname}"} if own else {}
        values = {"MPI_HOME": mpi_home, **for_mpi4py, **needs.variables}
        values |= {launchers.CURRENT: current} if self.mixed else {}
        values |= {"PYTHONNOUSERSITE": "1"} if own and self.stack.conda_env else {}
        if not for_jobs:
            return ShellEnvironment(lists, values)
        defaults = {"SLURM_MPI_TYPE": self.pmi, "CUDA_HOME": self.cuda_home}
        if self.pmi:
            defaults |= launchers.for_srun(self.stack.prefix)
        return ShellEnvironment(
            lists, {**values, GENERATION_VARIABLE: path}, {name: each for name, each in defaults.items() if each}
        )

    def _for_protobuf_builds(self) -> dict[str, Sequence[str]]:
        home = self.stack.folders.get("protobuf")
        return {"CPLUS_INCLUDE_PATH": [f"{home}/include"], "LIBRARY_PATH": [f"{home}/lib"]} if home else {}

    def _without_mpi(self, path: str) -> ShellEnvironment:
        if (home := self.stack.folders.get("protobuf")) is None:
            return ShellEnvironment()
        lists = {
            "PATH": [f"{home}/bin"],
            "LD_LIBRARY_PATH": [f"{path}/lib-without-mpi"],
            "PKG_CONFIG_PATH": [f"{home}/lib/pkgconfig"],
            "CMAKE_PREFIX_PATH": [home],
        }
        return ShellEnvironment({**lists, **self._for_protobuf_builds()})

    def _scripts(self, path: str) -> Mapping[str, str]:
        """The network belongs to the cluster, and changes while a generation stays as it is."""
        prefix = self.stack.prefix
        network = sourcing(network_script(prefix, self.stack.mpi.flavour))
        return {
            "env.sh": HEADER + self.environment(path, True).script(prefix) + network,
            "tools.sh": HEADER + self.environment(path, False).script(prefix),
            WITHOUT_MPI: HEADER + self._without_mpi(path).script(prefix),
            **launchers.scripts(self.stack.mpi, prefix, self.stack.folders["mpi"], self.mixed),
        }
