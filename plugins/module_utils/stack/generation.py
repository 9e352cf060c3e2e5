"""Writes a generation: the links and scripts that tie one set of packages together."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from . import trees

CONTENTS = "contents.json"  # its packages, of which not all have a link, and their versions
VARIABLE = "RANKZERO_GENERATION"  # its env.sh sets this to its folder


def write(tree: str, files: Mapping[str, str], links: Mapping[str, str]) -> bool:
    def fill(draft: Path) -> list[Path]:
        for folder in ("lib", "loader"):
            (draft / folder).mkdir(parents=True)
        for name, text in files.items():
            (draft / name).write_text(text)
        for name, target in links.items():
            (draft / name).symlink_to(target)
        return [draft / name for name in (*files, *links)]

    return trees.replace(tree, fill)
