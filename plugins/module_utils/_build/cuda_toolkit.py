"""Gives builds a CUDA toolkit in the layout that CMake and PyTorch expect."""

from __future__ import annotations

from pathlib import Path


def in_usual_layout(home: Path, links: Path) -> Path:
    """NVIDIA's wheels have no lib64 and no libcudart.so. For those, `links` becomes a copy that has both."""
    if (home / "lib64").exists() or (home / "lib/libcudart.so").exists() or not any(home.glob("lib/libcudart.so.*")):
        return home
    for file in (each for each in home.rglob("*") if not each.is_dir()):
        # File by file: nvcc finds its libraries through `bin/..`, which a linked folder would lead back to `home`.
        link = links / file.relative_to(home)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    for library in sorted(links.glob("lib/*.so.*")):
        for_the_linker = library.with_name(f"{library.name.partition('.so.')[0]}.so")
        if not for_the_linker.exists():
            for_the_linker.symlink_to(library.name)
    (links / "lib64").symlink_to("lib")
    return links
