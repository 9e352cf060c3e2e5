"""The root cause of a failed build, import or launch, read from its log."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from typing import TextIO

from ..errors import Refusal
from .reading import windows


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    line: int | None
    evidence: str
    remedy: str


def diagnose(path: str) -> Diagnosis:
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as stream:
            return _diagnose(stream, path)
    except OSError as error:
        raise Refusal(f"{path} cannot be read.", f"{error.strerror}.", "Give the path of a log file.") from error


def diagnose_text(text: str) -> Diagnosis:
    return _diagnose(io.StringIO(text), "The log")


def _diagnose(stream: TextIO, name: str) -> Diagnosis:
    for window in windows(stream, name):
        if found := re.compile(r"(?m)^.{0,200}[Ee]rror: .{0,200}").search(window.text, window.start):
            line = window.first_line + window.text.count("\n", 0, found.start())
            return Diagnosis("undetermined", line, found[0].strip(), "Start from this error.")
    return Diagnosis("undetermined", None, "", "Save the whole output: COMMAND > build.log 2>&1")
