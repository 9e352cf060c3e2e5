"""Version numbers, and the names of Python packages. Hosts need these too, and have no `packaging`."""

from __future__ import annotations

import re


def numbers(version: str) -> tuple[int, ...]:
    """Those of the release alone: 2.16.0rc1 and 2.16.0+cpu count as 2.16.0."""
    return tuple(int(part) for part in re.split(r"[^\d.]", version)[0].split(".") if part)


def series(version: str) -> str:
    return ".".join(version.split(".")[:2])


def pip_name(name: str) -> str:
    """The form in which pip compares names."""
    return re.sub(r"[-_.]+", "-", name).lower()
