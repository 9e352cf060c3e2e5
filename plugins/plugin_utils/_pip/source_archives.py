"""What a Python package's source archive declares. None of its code runs on the controller."""

from __future__ import annotations

import importlib.metadata
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

import tomllib

from ...module_utils._base.errors import Refusal
from .._versions.pep440 import Requirement
from .requirements import wheel_name

_DECLARATION = re.compile(r"[^/]+/(?:(PKG-INFO|pyproject\.toml)|(?:[^/]+/)?[^/]+\.egg-info/(requires\.txt))")
_LARGEST_DECLARATION = 16 << 20


@dataclass(frozen=True)
class SourceArchive:
    file: Path
    name: str
    version: str
    requires: list[str]
    extras: list[str]
    build_requires: list[Requirement]


def read(file: Path, scratch: Path) -> SourceArchive:
    folder = scratch / f"{file.name}.egg-info"
    folder.mkdir()
    try:
        with tarfile.open(file) as archive:
            for member in archive:
                if (found := _DECLARATION.fullmatch(member.name)) and (content := archive.extractfile(member)):
                    (folder / (found[1] or found[2])).write_bytes(content.read(_LARGEST_DECLARATION))
        described = importlib.metadata.PathDistribution(folder)
        settings = tomllib.loads(described.read_text("pyproject.toml") or "")
        for_build = [Requirement(each) for each in settings.get("build-system", {}).get("requires", ())]
    except (tarfile.TarError, ValueError) as error:
        raise Refusal(
            f"{file.name} cannot be read.", f"{error}.", "Name a release with a wheel or a .tar.gz."
        ) from None
    if not (folder / "PKG-INFO").exists():
        cause = "It has no PKG-INFO, so only running its code would tell its name and its requirements."
        raise Refusal(f"{file.name} is no source release.", cause, "Make one with `python -m build --sdist`.")
    fields = described.metadata
    extras = fields.get_all("Provides-Extra") or []
    return SourceArchive(
        file, wheel_name(fields["Name"]), fields["Version"], described.requires or [], extras, for_build
    )
