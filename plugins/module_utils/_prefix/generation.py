"""Writes a generation: the links and scripts that tie one set of packages together."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .._model.layout import MPI_PACKAGE
from . import trees


def write(tree: str, files: Mapping[str, str], links: Mapping[str, str]) -> bool:
    mirrored = {name: target for name, target in _mirror(links[MPI_PACKAGE]) if name not in files}
    return write_package(tree, files, {**mirrored, **links}, folders=("lib", "loader"))


def write_package(tree: str, files: Mapping[str, str], links: Mapping[str, str], folders: Sequence[str] = ()) -> bool:
    """`folders` are there even if they stay empty."""

    def fill(draft: Path) -> list[Path]:
        for folder in (*folders, *map(os.path.dirname, (*files, *links))):
            (draft / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (draft / name).write_text(text)
            (draft / name).chmod(0o755 if text.startswith("#!") else 0o644)
        for name, target in links.items():
            (draft / name).symlink_to(target)
        return [draft / name for name in (*files, *links)]

    return trees.replace(tree, fill)


def behind_script(program: str) -> str:
    """The launcher that one of a generation's scripts starts. Any other program is itself."""
    generation, found, name = program.rpartition("/mpi/bin/")
    launcher = f"{generation}/{MPI_PACKAGE}/bin/{name}"
    return os.path.realpath(launcher) if found and os.path.exists(launcher) else program


def _mirror(package: str) -> Iterator[tuple[str, str]]:
    tops = [name for name in os.listdir(package) if name != "bin" and not name.startswith(".")]
    for name in (*tops, *(f"bin/{program}" for program in os.listdir(f"{package}/bin"))):
        yield f"mpi/{name}", f"{package}/{name}"
