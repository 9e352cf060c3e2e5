"""Where a copy can reach a build or a run from, and where the programs are that might need one."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .._base.errors import Refusal
from .._base.paths import within
from .._loader import cache
from .._system import shells
from .._system.disk import Disk
from . import binaries, other_stacks, signatures

ALTERNATIVES = "/etc/alternatives"
HOMES = "/home"
LIBRARY_FOLDERS = ("lib", "lib64", f"lib/{os.uname().machine}-linux-gnu")
DEPTH, DEPTH_FOR_OTHERS = 6, 3

_PRELOAD_FILE = "/etc/ld.so.preload"
_SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")
_SOFTWARE_TREES = ("/opt", "/usr/local", "/usr/mpi")
_FOLDER_VARIABLES = (
    *("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "LD_RUN_PATH"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH"),
)
_PREFIX_VARIABLES = (
    *("CMAKE_PREFIX_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"),
    *("MPI_HOME", "MPI_ROOT", "OPAL_PREFIX", "I_MPI_ROOT", "HPCX_MPI_DIR"),
)
_TREE_VARIABLES = ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS", "MAMBA_ROOT_PREFIX", "WORKON_HOME", "HPCX_DIR")
_PREFIX_FOLDERS = frozenset(("bin", "sbin", "lib", "lib64", "include"))
# Caches, container images, what a build keeps for itself, and what is read by other means.
_NEVER_ENTERED = frozenset(
    {".git", ".cache", ".ccache", ".libs", "CMakeFiles", "__pycache__", "node_modules", "pkgs", "Trash"}
    | {"overlay", "overlay2", "include", "site-packages", "dist-packages"}
)


@dataclass
class Places:
    """Every path is real, but for the last name of a file."""

    own_prefix: str  # what lies below it is left out
    folders: dict[str, set[str]] = field(default_factory=dict)  # with what leads a build or a run there
    files: dict[str, set[str]] = field(default_factory=dict)  # named one by one, likewise
    prefixes: set[str] = field(default_factory=set)
    shared_prefixes: set[str] = field(default_factory=set)  # made for many packages: /usr, ~/.local, environments
    preloads: dict[str, str] = field(default_factory=dict)  # libraries that every program gets, and why
    binaries: set[str] = field(default_factory=set)  # the programs and libraries in the walked trees
    possible_stacks: set[str] = field(default_factory=set)  # folders that hold a `pkgs`
    environments: list[dict[str, str]] = field(default_factory=list)  # of the job user's sessions


def survey(disk: Disk, user: str, own_prefix: str, named_paths: Sequence[str]) -> Places:
    surveyor = _Surveyor(disk, own_prefix)
    home = pwd.getpwnam(user).pw_dir
    for prefix in _SYSTEM_PREFIXES:
        surveyor.prefix(prefix, "the default search paths", shared=True)
    surveyor.loader()
    surveyor.sessions(user, home)
    for path in named_paths:
        surveyor.named(path)
    for tree in _SOFTWARE_TREES:
        surveyor.tree(tree, DEPTH)
    for folder in (home, pwd.getpwuid(0).pw_dir):
        surveyor.home(folder, DEPTH)
    for name in disk.names(HOMES):
        if (folder_of_other := disk.folder(f"{HOMES}/{name}")) and folder_of_other != disk.resolve(home):
            if disk.on_server(folder_of_other):
                disk.skipped[HOMES] = "other users' homes on a network file system"
            else:
                surveyor.home(folder_of_other, DEPTH_FOR_OTHERS)
    return surveyor.places


class _Surveyor:
    def __init__(self, disk: Disk, own_prefix: str) -> None:
        self._disk = disk
        self._walked: dict[str, int] = {}
        self.places = Places(own_prefix)

    def loader(self) -> None:
        for folder in {os.path.dirname(entry.path) for entry in cache.entries()}:
            self._folder(folder, "the loader cache")
        self._preloads(re.sub("#.*", "", os.fsdecode(self._disk.read(_PRELOAD_FILE))), _PRELOAD_FILE)
        names = [name for name in self._disk.names(ALTERNATIVES) if re.search("mpi|proto", name)]
        for link in (f"{ALTERNATIVES}/{name}" for name in names):
            if self._disk.folder(link):
                self._folder(link, "alternatives")
            else:
                self._files([link], "alternatives")

    def sessions(self, user: str, home: str) -> None:
        if not self._disk.folder(home) and any(within(home, point) for point in self._disk.skipped):
            self._disk.skipped[f"the shells of {user}"] = "the home is on a mount that was skipped"
            return
        for session in (shells.LOGIN, shells.SSH_COMMAND):
            try:
                self._environment(shells.environment(user, session), session)
            except Refusal as refusal:
                self._disk.skipped[f"the {session} of {user}"] = f"{refusal.problem} {refusal.cause}"

    def named(self, path: str) -> None:
        if self._disk.folder(path):
            self._folder(path)
            self.tree(path, DEPTH, on_server=DEPTH)
        else:
            self._files([path], "")

    def home(self, home: str, depth: int) -> None:
        if real := self._disk.folder(home):
            local = self._disk.folder(f"{real}/.local")
            if local and (depth == DEPTH or within(local, real)):  # other users' links prove nothing
                self.prefix(local, "~/.local", shared=True)
            self.places.shared_prefixes.add(real)
            self.tree(real, depth if real != "/" else 0)
        self.tree(f"{home}/.cache/pypoetry/virtualenvs", 1)
        for line in os.fsdecode(self._disk.read(f"{home}/.conda/environments.txt")).splitlines():
            if self._disk.folder(f"{line}/conda-meta"):
                self.tree(line, 0)

    def tree(self, path: str, depth: int, on_server: int = DEPTH_FOR_OTHERS) -> None:
        """Look for prefixes and programs, `depth` folders down. Links to folders are followed."""
        folder = self._foreign_folder(path)
        if folder is None:
            return
        if depth > on_server and self._disk.on_server(folder):
            depth = on_server
        if self._walked.get(folder, -1) >= depth:
            return
        self._walked[folder] = depth
        entries = self._disk.entries(folder)
        names = {entry.name for entry in entries}
        if other_stacks.PACKAGES in names:
            self.places.possible_stacks.add(folder)
        if "conda-meta" in names or "pyvenv.cfg" in names:
            self.prefix(folder, "a conda environment" if "conda-meta" in names else "a virtual environment", True)
            self.tree(f"{folder}/envs", 1)
            return
        if names & _PREFIX_FOLDERS:
            self.prefix(folder)
        self.places.binaries.update(binaries.among(entry.path for entry in entries))
        for entry in entries:
            if depth > 0 and entry.name not in _NEVER_ENTERED and not entry.name.startswith(".rankzero-"):
                if entry.is_dir(follow_symlinks=False):
                    self.tree(entry.path, depth - 1, on_server)
                elif entry.is_symlink() and self._leads_to_software(entry.path):
                    self.tree(entry.path, min(depth - 1, 1), on_server)

    def prefix(self, path: str, reason: str = "", shared: bool = False) -> None:
        prefix = self._foreign_folder(path)
        if prefix is None or (prefix in self.places.prefixes and not reason):
            return
        self.places.prefixes.add(prefix)
        if shared:
            self.places.shared_prefixes.add(prefix)
        headers = ("include", f"include/{os.uname().machine}-linux-gnu")
        descriptions = (f"{name}/pkgconfig" for name in (*LIBRARY_FOLDERS, "share"))
        for name in ("bin", "sbin", *headers, *LIBRARY_FOLDERS, *descriptions):
            if folder := self._disk.folder(f"{prefix}/{name}"):
                self._folder(folder, reason if within(folder, prefix) else "")
        for name in (*headers, *LIBRARY_FOLDERS):  # distributions give each MPI a folder of its own
            for inner in filter(signatures.MPI_FOLDER.fullmatch, self._disk.names(f"{prefix}/{name}")):
                self._folder(f"{prefix}/{name}/{inner}")
                self.tree(f"{prefix}/{name}/{inner}", 2)

    def _environment(self, variables: Mapping[str, str], session: str) -> None:
        self.places.environments.append(dict(variables))
        for name in _FOLDER_VARIABLES:
            for folder in variables.get(name, "").split(":"):
                self._folder(folder, f"{name} of the {session}")
                if name == "PATH" and folder.rstrip("/").endswith(("/bin", "/condabin")):
                    self.tree(f"{folder}/..", 0)
        for name in _PREFIX_VARIABLES:
            for folder in filter(None, variables.get(name, "").split(":")):
                self.prefix(folder, f"{name} of the {session}")
                self.tree(folder, 0)
        for name in _TREE_VARIABLES:
            for folder in variables.get(name, "").split(":"):
                self.tree(folder, 2)
        self._preloads(variables.get("LD_PRELOAD", ""), f"LD_PRELOAD of the {session}")

    def _preloads(self, listing: str, reason: str) -> None:
        for name in listing.replace(":", " ").split():
            paths = [name] if "/" in name else [f"{folder}/{name}" for folder in self.places.folders]
            self._files(paths, reason)
            self.places.preloads.update(dict.fromkeys(filter(None, map(self._disk.resolve, paths)), reason))

    def _leads_to_software(self, link: str) -> bool:
        """Links also lead to data sets and to the root, which are not worth a walk."""
        real = self._disk.folder(link)
        marks = (*_PREFIX_FOLDERS, "envs", "ompi")
        return real not in (None, *_SYSTEM_PREFIXES) and any(self._disk.folder(f"{real}/{mark}") for mark in marks)

    def _folder(self, path: str, reason: str = "") -> None:
        if folder := self._foreign_folder(path):
            self.places.folders.setdefault(folder, set()).update(filter(None, [reason]))

    def _files(self, paths: Iterable[str], reason: str) -> None:
        for path in paths:
            if (folder := self._foreign_folder(os.path.dirname(path))) and self._disk.resolve(path):
                self.places.files.setdefault(os.path.join(folder, os.path.basename(path)), set()).update(
                    filter(None, [reason])
                )

    def _foreign_folder(self, path: str) -> str | None:
        """The real path of a folder, unless it is the stack's own."""
        folder = self._disk.folder(path)
        return None if folder is None or within(folder, self.places.own_prefix) else folder
