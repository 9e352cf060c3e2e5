"""What a generation holds: links to the packages, folders of libraries for the loader, and the shell scripts."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._base import digests, formats
from ...module_utils._model.host_plan import GenerationPlan
from ...module_utils._model.layout import GENERATION_CONTENTS, GENERATION_VARIABLE, MPI_PACKAGE, user_layer
from . import launchers
from .shell_environment import HEADER, IN_HOME, ShellEnvironment, network_script, sourcing
from .stack import Stack

WITHOUT_MPI = "tools-without-mpi.sh"  # for other users, on a host where their own MPI stays


def libraries_of(stack: Stack) -> dict[str, str]:
    """Soname -> file, of the libraries that programs ask for: never the UCX or libfabric that come with an MPI."""
    found = {}
    if stack.mpi.is_linked_by_us:
        found = dict.fromkeys(("libmpi.so", stack.mpi.soname), f"{stack.folders['mpi']}/lib/{stack.mpi.soname}")
    for component in stack.components:
        for soname in component.sonames(stack.versions):
            found[soname] = f"{stack.folders[component.name]}/lib/{soname}"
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
        libraries, not_in_cache = libraries_of(self.stack), set(self.not_in_cache)
        if self.stack.mpi.soname in not_in_cache:  # ldconfig would file libmpi.so under that soname as well
            not_in_cache.add("libmpi.so")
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

    def to_plan(self) -> GenerationPlan:
        launcher = self.stack.folders["launcher"]
        packages = [each.path for each in (*self.stack.packages, self.stack.environment) if each]
        contents = formats.dumps({"packages": [*packages, launcher], "versions": self.stack.versions})
        return {
            "path": self.path,
            "links": self.links,
            "files": {**self._scripts(self.path), GENERATION_CONTENTS: contents},
            "packages": {launcher: launchers.package_files()},
        }

    def for_jobs(self, path: str) -> ShellEnvironment:
        """The job user's. `path` is the generation's."""
        stack, runtime = self.stack, self.stack.mpi_runtime(self._mpi_package)
        compilers = [f"{stack.compiler_wrappers}/bin"] if stack.compiler_wrappers else []
        if compilers and self.cuda_home:
            compilers.append(f"{stack.compiler_wrappers}/cuda")
        # The user's own environment may have an mpicc or a protoc, so it comes after ours.
        pythons, fallbacks = [], self._fallback_programs
        if "python" in stack.folders:
            pythons = [f"{home}/bin" for home in (stack.target.home_of_users_python, stack.folders["python"]) if home]
            if stack.environment_files:
                pythons.insert(0, f"{IN_HOME}{user_layer(stack.prefix)}/bin")
            fallbacks.append(f"{self._current}/python/bin")
        lists = {
            "PATH": [*compilers, *self._programs(path), *pythons, *fallbacks],
            "LD_LIBRARY_PATH": [*runtime.library_folders, f"{path}/lib", f"{self._current}/lib", *self.host_libraries],
            **_for_builds([self._mpi_package], self._public_homes),
        }
        values = {"MPI_HOME": self._mpi_home(path)}
        # mpi4py would look in the user's environment first, and after a linker script it would take any MPICH.
        if pythons and (stack.target.user_env or stack.mpi.has_linker_script):
            values["MPI4PY_LIBMPI"] = f"{self._mpi_package}/lib/{stack.mpi.soname}"
        values |= runtime.variables
        if self.mixed:
            values[launchers.CURRENT] = self._current
        if stack.target.settings["conda_env"]:
            values["PYTHONNOUSERSITE"] = "1"
        values[GENERATION_VARIABLE] = path
        defaults = {"SLURM_MPI_TYPE": self.pmi, "CUDA_HOME": self.cuda_home}
        if self.pmi:
            defaults |= launchers.for_srun(stack.prefix)
        return ShellEnvironment(lists, values, {name: value for name, value in defaults.items() if value})

    def _for_everyone(self, path: str) -> ShellEnvironment:
        """The tools alone: OPAL_PREFIX would break an Open MPI of another user's own."""
        lists = {
            "PATH": [*self._programs(path), *self._fallback_programs],
            "LD_LIBRARY_PATH": [f"{path}/lib", f"{self._current}/lib"],
            **_for_builds([self._mpi_package], self._public_homes),
        }
        values = {"MPI_HOME": self._mpi_home(path)}
        if self.mixed:
            values[launchers.CURRENT] = self._current
        return ShellEnvironment(lists, values)

    def _without_mpi(self, path: str) -> ShellEnvironment:
        if not (homes := self._public_homes):
            return ShellEnvironment()
        programs = [f"{home}/bin" for home in homes]
        return ShellEnvironment(
            {"PATH": programs, "LD_LIBRARY_PATH": [f"{path}/lib-without-mpi"], **_for_builds([], homes)}
        )

    @property
    def _current(self) -> str:
        return f"{self.stack.prefix}/current"

    @property
    def _mpi_package(self) -> str:
        return f"{self._current}/{MPI_PACKAGE}" if self.mixed else self.stack.folders["mpi"]

    def _mpi_home(self, path: str) -> str:
        """The same, with our scripts for the launchers."""
        return f"{self._current if self.mixed else path}/mpi"

    @property
    def _public_homes(self) -> list[str]:
        return [self.stack.folders[each.name] for each in self.stack.components if each.is_for_everyone]

    def _programs(self, path: str) -> list[str]:
        """By resolved paths, so that a running job stays with its generation."""
        return [f"{home}/bin" for home in (self._mpi_home(path), self._mpi_package, *self._public_homes)]

    @property
    def _fallback_programs(self) -> list[str]:
        """A launcher hands its variables to every rank, and on a host of another platform only these exist."""
        return [f"{self._current}/{each.name}/bin" for each in self.stack.components if each.is_for_everyone]

    def _scripts(self, path: str) -> Mapping[str, str]:
        """The network belongs to the cluster, and changes while a generation stays as it is."""
        prefix = self.stack.prefix
        network = sourcing(network_script(prefix, self.stack.mpi.flavour))
        return {
            "env.sh": HEADER + self.for_jobs(path).script(prefix) + network,
            "tools.sh": HEADER + self._for_everyone(path).script(prefix),
            WITHOUT_MPI: HEADER + self._without_mpi(path).script(prefix),
            **launchers.scripts(self.stack.mpi, prefix, self.stack.folders["mpi"], self.mixed),
        }


def _for_builds(mpis: Sequence[str], libraries: Sequence[str]) -> dict[str, list[str]]:
    """An MPI has mpicc to tell the compiler its folders."""
    homes = [*mpis, *libraries]
    found = {"PKG_CONFIG_PATH": [f"{home}/lib/pkgconfig" for home in homes], "CMAKE_PREFIX_PATH": homes}
    if libraries:
        found["CPLUS_INCLUDE_PATH"] = [f"{home}/include" for home in libraries]
        found["LIBRARY_PATH"] = [f"{home}/lib" for home in libraries]
    return found
