"""Which programs and libraries load which copy."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence

from .._base.errors import Refusal
from .._base.paths import lineage, within
from .._loader import trace
from .._system import elf
from .._system.disk import Disk
from . import binaries, signatures
from .identify import is_twin
from .model import Copy, Part, part_id
from .packaged import PackageGraph, declared
from .registry import Installed, Registry
from .search_places import Places
from .sightings import prefix_of


class Needs:
    """`holders` maps the files and folders of the copies to their parts. `user_id` is the job user's."""

    def __init__(
        self, disk: Disk, places: Places, copies: Sequence[Copy], holders: Mapping[str, Part], user_id: int
    ) -> None:
        self._user_id = user_id
        self._disk = disk
        self._places = places
        self._holders = holders
        self._copy_of = {part.id: copy for copy in copies for part in copy.parts}
        self._offers: dict[str, list[Part]] = {}
        self._traces: dict[tuple[object, ...], dict[str, str | None]] = {}
        for part in (part for copy in copies for part in copy.parts):
            for name in {*part.libraries.values(), *self._companions(part)}:
                self._offers.setdefault(name, []).append(part)

    def record(self, registry: Registry, graph: PackageGraph) -> list[Part]:
        """Adds to what each part requires, and returns the parts made for programs that no package owns."""
        for soname, part in graph.sonames:
            if not self._copy_of[part.id].bundled_in:
                self._offers.setdefault(soname, []).append(part)
        users = dict(self._users(registry)) if self._offers else {}
        owners = registry.owners(users)
        declarations = {installed: declared(installed) for installed in set(owners.values())}
        programs = []
        for path, (described, home) in users.items():
            holder, installed = holder_of(path, self._holders), owners.get(path)
            names = set(described.needed) & self._offers.keys()
            # A package's own dependency will still serve it when a copy that wins over that one has gone.
            served = declarations[installed] if installed else set()
            if holder:
                served = served | {part.id for part in self._copy_of[holder.id].parts}
            names = {name for name in names if not served & {part.id for part in self._offers[name]}}
            if needed := sorted(self._providers(path, described, home, names)):
                user = holder or self._dependent(path, installed, graph)
                user.requires += [[provider] for provider in needed if [provider] not in user.requires]
                if user.owner == "program":
                    programs.append(user)
        return programs

    @staticmethod
    def _dependent(path: str, installed: Installed | None, graph: PackageGraph) -> Part:
        if installed:
            return graph.part(installed)
        return Part(part_id("program", "", path), path, "program", paths=[path])

    def _companions(self, part: Part) -> list[str]:
        """A folder that moves whole takes along the other libraries in it, such as its UCX."""
        folders = [f"{path}/lib" for path in part.paths if path == self._copy_of[part.id].prefix]
        return [name for folder in folders for name in self._disk.names(folder) if ".so" in name]

    def _users(self, registry: Registry) -> Iterator[tuple[str, tuple[elf.Elf, str]]]:
        """Each binary that names an offered library, with the prefix whose interpreter would load it, if any."""
        homes = dict.fromkeys(self._places.binaries, "")
        for folder in self._places.folders:
            homes.update(dict.fromkeys(binaries.among(self._files_in(folder)), ""))
        for prefix in self._places.prefixes:
            for site in registry.sites(prefix):
                homes.update(
                    dict.fromkeys(binaries.among(filter(None, map(self._disk.resolve, site.compiled()))), prefix)
                )
        for path in sorted(homes):
            described = elf.read(path)
            if described is None or self._offers.keys().isdisjoint(described.needed):
                continue
            if not signatures.ADAPTIVE_EXTENSION.search(path) and not is_twin(self._disk, path):
                yield path, (described, homes[path])

    def _files_in(self, folder: str) -> Iterator[str]:
        """A command is often a link to a program that lies where no walk leads."""
        has_commands = folder.endswith("bin") or any(why.startswith("PATH") for why in self._places.folders[folder])
        for entry in self._disk.entries(folder):
            if not entry.is_symlink():
                yield entry.path
            elif (
                has_commands and (real := self._disk.resolve(entry.path)) and not within(real, self._places.own_prefix)
            ):
                yield real

    def _providers(self, path: str, described: elf.Elf, home: str, names: set[str]) -> set[str]:
        providers, searches = set(), self._search_paths(path, home)
        for name in names:
            loaded = {self._trace(path, described, search).get(name) for search in searches} - {None}
            if loaded:
                providers |= {part.id for file in loaded if (part := holder_of(str(file), self._holders))}
            else:  # a job script may supply the folder, so any copy outside another environment could be the one
                providers |= {part.id for part in self._offers[name] if not part.root or prefix_of(part.root) == home}
        return providers

    def _search_paths(self, path: str, home: str) -> set[str]:
        """A Python extension also gets what its interpreter finds in the environment's own folder."""
        beside_it = [f"{home}/lib"] if home and home not in ("/", "/usr", "/usr/local") else []
        sessions = [variables.get("LD_LIBRARY_PATH", "") for variables in self._places.environments] or [""]
        # An MPI that the stack puts first today may be gone tomorrow, and then the program needs its own again.
        sessions += [self._without_our_packages(session) for session in sessions]
        if os.stat(path).st_uid != self._user_id:  # other people do not have the job user's variables
            sessions.append("")
        if self._disk.folder(f"{home}/conda-meta"):  # that interpreter's RPATH comes first
            return {self._reachable([*beside_it, *session.split(":")]) for session in sessions}
        return {self._reachable([*session.split(":"), *beside_it]) for session in sessions}

    def _without_our_packages(self, search: str) -> str:
        packages = f"{self._places.own_prefix}/pkgs"
        return ":".join(folder for folder in search.split(":") if not within(folder, packages))

    def _reachable(self, folders: list[str]) -> str:
        return ":".join(filter(self._disk.folder, folders))

    def _trace(self, path: str, described: elf.Elf, search: str) -> dict[str, str | None]:
        origin = os.path.dirname(path) if "$" in "".join(described.rpath + described.runpath) else ""
        key = (described.needed, described.rpath, described.runpath, origin, search)
        if key not in self._traces:
            try:
                self._traces[key] = trace.libraries(path, {"LD_LIBRARY_PATH": search} if search else {})
            except Refusal:
                self._traces[key] = {}
        return self._traces[key]


def holder_of(path: str, holders: Mapping[str, Part]) -> Part | None:
    """The part that a file belongs to, itself or through a folder above it."""
    return next((holders[place] for place in lineage(path) if place in holders), None)
