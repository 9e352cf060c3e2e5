"""What a tree of PyTorch declares, wherever it lies: in an archive, on the controller or on a host. Runs nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from .._base.errors import Refusal

DECLARATIONS = ("version.txt", "setup.py", "pyproject.toml", ".gitmodules")
LARGEST_DECLARATION = 4 << 20
# For a tree that has lost its .gitmodules too, as a distribution's has.
_ALWAYS_BUNDLED = ("third_party/pybind11", "third_party/cpuinfo", "third_party/onnx")


class Files(Protocol):
    def text(self, name: str) -> str:
        """Empty if there is no such file."""

    def is_folder(self, name: str) -> bool: ...

    def is_filled(self, name: str) -> bool: ...


@dataclass(frozen=True)
class TreeFolder:
    top: Path

    def text(self, name: str) -> str:
        if not (self.top / name).is_file():
            return ""
        with (self.top / name).open("rb") as file:
            return decoded(file.read(LARGEST_DECLARATION))

    def is_folder(self, name: str) -> bool:
        return (self.top / name).is_dir()

    def is_filled(self, name: str) -> bool:
        return self.is_folder(name) and bool(set(os.listdir(self.top / name)) - {".git"})


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def declared(files: Files, name: str) -> dict[str, Any]:
    """The `texts` that give its version and requirements, and the submodules that are `missing`."""
    if not (re.match(r"\s*\d+\.\d+\.\d+", files.text("version.txt")) and files.is_filled("torch")):
        cause = "Its top lacks a folder named torch, or a version.txt that starts with a version."
        raise Refusal(f"{name} is no source of PyTorch.", cause, "Name the top of a checkout, or a release archive.")
    submodules = _submodules(files, "") or _ALWAYS_BUNDLED
    missing = [each for each in submodules if not files.is_filled(each)]
    missing += [inner for each in submodules for inner in _left_empty(files, each)]
    return {"texts": {each: files.text(each) for each in DECLARATIONS[:3]}, "missing": missing}


def _submodules(files: Files, folder: str) -> list[str]:
    paths = re.findall(r"(?m)^\s*path\s*=\s*(\w\S*)", files.text(f"{folder}.gitmodules"))
    return [f"{folder}{path}" for path in paths]


def _left_empty(files: Files, submodule: str) -> Iterator[str]:
    """Submodules list some of their own that are long gone, so only an empty folder counts."""
    for inner in filter(files.is_folder, _submodules(files, f"{submodule}/")):
        yield from _left_empty(files, inner) if files.is_filled(inner) else [inner]
