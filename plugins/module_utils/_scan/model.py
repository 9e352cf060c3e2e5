"""What a scan finds. Both the host and the controller use these; between them every text is escaped."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from .._base.paths import escape_all
from .._system.processes import Process


@dataclass
class Part:
    """What stays or goes as one: a package, a set of unowned files, or a program that needs a copy."""

    id: str
    name: str  # a package's name, a program's path, or what the files are
    owner: str  # dpkg, rpm, conda, pip, nobody, or program (which is never removed)
    root: str = ""  # conda: the environment. pip: the site-packages folder.
    paths: list[str] = field(default_factory=list)  # nobody: what would move. Otherwise: the recognised files.
    identities: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)  # the MPI's or protobuf's own: file to soname
    requires: list[list[str]] = field(default_factory=list)  # for each need, the ids of which any one meets it
    follows: str = ""  # links only: the id of the part that they lead to
    protection: str = ""  # why it may not be removed
    other_users: list[str] = field(default_factory=list)  # owners besides root and the job user
    network: str = ""  # where it lies on a file server, the same for every host that mounts it
    running: list[Process] = field(default_factory=list)
    landmarks: list[str] = field(default_factory=list)  # its other commands, libraries and folders, and links to them

    @property
    def label(self) -> str:
        """Its name for people."""
        if self.owner == "nobody":
            return self.paths[0]
        return f"{self.name} ({self.owner}, {self.root})" if self.root else self.name


@dataclass
class Copy:
    kind: str  # openmpi, mpich, mpi (any other) or protobuf
    vendor: str  # of a derivative, such as HPC-X
    version: str  # empty if no file tells
    owner: str  # dpkg, rpm, conda, pip or nobody
    prefix: str
    paths: list[str]  # the files by which it was recognised
    parts: list[Part]
    packages: list[str] = field(default_factory=list)
    reached_by: list[str] = field(default_factory=list)  # what leads a build or a run to it
    bundled_in: str = ""  # the application that it is a piece of
    needed_by: list[str] = field(default_factory=list)


@dataclass
class Scan:
    copies: list[Copy]
    dependents: list[Part]  # what needs a copy, directly or not, and is no copy itself
    aliases: dict[str, str]  # links to the folders of copies, with their real paths
    skipped_places: dict[str, str]  # what could not be examined, and why
    conda_environments: list[str]  # all that were met, with or without a copy
    homes: dict[str, str] = field(default_factory=dict)  # of the job user, root and the owners of copies, by name
    folders: list[str] = field(default_factory=list)  # known to exist: every prefix, and what the keep list names

    def to_dict(self) -> dict[str, Any]:
        return dict(escape_all(asdict(self)))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Scan:
        """Texts stay escaped, as the controller needs them."""
        copies = [Copy(**{**copy, "parts": _parts(copy["parts"])}) for copy in data["copies"]]
        rest = {name: data[name] for name in ("aliases", "skipped_places", "conda_environments", "homes", "folders")}
        return cls(copies, _parts(data["dependents"]), **rest)


def part_id(owner: str, root: str, name: str) -> str:
    return f"{owner}:{name} in {root}" if root else f"{owner}:{name}"


def _parts(rows: list[dict[str, Any]]) -> list[Part]:
    return [Part(**{**row, "running": [Process(**process) for process in row["running"]]}) for row in rows]
