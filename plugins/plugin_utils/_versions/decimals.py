"""YAML and INI read the version 3.10 as the number 3.1. This tells which versions such a number can have been."""

from __future__ import annotations

import re

# The series that can be installed, or soon will be.
_SERIES = {
    "hpcx": r"2\.[1-3]\d",
    "mpich": r"\d\.\d",
    "mxnet": r"1\.\d",
    "protobuf": r"3\.([5-9]|[12]\d)|[4-9]\.[23]\d|21\.1?\d|[2-9]\d\.\d",
    "python": r"3\.(9|1\d)",
    "pytorch": r"2\.[12]?\d",
    "tensorflow": r"2\.[1-3]\d",
    "torchvision": r"0\.[1-4]\d",
}


def meanings(name: str, number: float) -> list[str]:
    """One or two. A number that fits no series is taken as it is, and judged like any other version."""
    return [each for each in (str(number), f"{number}0") if re.fullmatch(_SERIES[name], each)] or [str(number)]
