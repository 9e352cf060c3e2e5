"""Finds extensions that were compiled for another release of a framework than the one beside them. Runs nothing."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._base import titles
from .._base.releases import numbers
from .._system.disk import Disk
from . import pip

RECORD = "rankzero.json"  # in the dist-info folder of each extension that the stack compiles
MODULES = {"pytorch": "torch", "tensorflow": "tensorflow", "mxnet": "mxnet"}
_PIN = re.compile(rb"(?m)^Requires-Dist: *torch *\(?==([\w.+]+)\)? *\r?$")
_EXTENSION = re.compile(rb"\.so[.\d]*,")


@dataclass(frozen=True)
class Mismatch:
    extension: str
    site: str
    framework: str
    built_for: str
    found: str

    def __str__(self) -> str:
        title = titles.title(self.framework)
        return f"{self.extension} was built for {title} {self.built_for}, but {title} is {self.found}."


def sites(disk: Disk, environment: str) -> list[str]:
    """Its site-packages, and the folders that .pth files there add."""
    inside = [
        f"{environment}/lib/{name}/site-packages" for name in disk.names(f"{environment}/lib") if "python" in name
    ]
    inside = list(dict.fromkeys(filter(None, map(disk.folder, inside))))
    files = (f"{site}/{name}" for site in inside for name in disk.names(site) if name.endswith(".pth"))
    added = (line for file in files for line in os.fsdecode(disk.read(file)).splitlines() if line.startswith("/"))
    return [*inside, *filter(None, map(disk.folder, added))]


def mismatches(disk: Disk, search_path: Sequence[str]) -> list[Mismatch]:
    packages: dict[str, tuple[str, str, str]] = {}
    for site in search_path:
        for name, installed in pip.records(disk.names(site)).items():
            packages.setdefault(name.replace("-", "_").removesuffix("_cpu"), (site, *installed))
    present = {name: packages[module][2] for name, module in MODULES.items() if module in packages}
    return [
        Mismatch(f"{name} {version}", site, framework, wanted, present[framework])
        for name, (site, info, version) in (packages.items() if present else ())
        for framework, wanted in _wanted(disk, site, name, info)
        if framework in present and _differ(wanted, present[framework])
    ]


def _wanted(disk: Disk, site: str, name: str, info: str) -> Iterator[tuple[str, str]]:
    found: dict[str, object] = {}
    with contextlib.suppress(ValueError, TypeError, LookupError):  # they may be anyone's files
        if record := disk.read(f"{site}/{info}/{RECORD}"):
            found.update(json.loads(record)["built_for"])
        elif name == "horovod":
            found.update(json.loads(disk.read(f"{site}/horovod/metadata.json")))
        elif name == "torch_mpi":
            found["pytorch"] = json.loads(disk.read(f"{site}/torch_mpi/build.json"))["torch"]["version"]
        elif pin := _PIN.search(disk.read(f"{site}/{info}/METADATA")):
            has_extension = _EXTENSION.search(disk.read(f"{site}/{info}/RECORD"))
            if has_extension:
                found["pytorch"] = os.fsdecode(pin[1])
    return ((framework, version) for framework, version in found.items() if isinstance(version, str))


def _differ(one: str, other: str) -> bool:
    """A build such as +cpu counts only if both name one: PyPI's metadata leaves it out."""
    build, other_build = one.partition("+")[2], other.partition("+")[2]
    releases_differ = any(map(int.__ne__, numbers(one)[:3], numbers(other)))
    return releases_differ or bool(build and other_build and build != other_build)
