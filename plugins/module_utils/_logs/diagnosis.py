"""The root cause of a failed build, import or launch, read from its log."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TextIO

from .._base.errors import Refusal
from .._base.paths import escape
from .findings import LogFinding, findings
from .remedies import NO_ERROR, NO_RULE, REMEDIES
from .rules import UNDETERMINED, Weight
from .windows import windows


@dataclass(frozen=True)
class Diagnosis:
    """`line` counts from 1. It is None, and `evidence` is empty, when the log does not hold the error."""

    cause: str
    line: int | None
    evidence: str
    remedy: str

    def summary(self) -> list[str]:
        place = [f"Line:     {self.line}", f"Evidence: {self.evidence}"] if self.line else []
        return [f"Cause:    {self.cause}", *place, f"Remedy:   {self.remedy}"]


def diagnose(path: str) -> Diagnosis:
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as stream:
            return _diagnose(stream, escape(path))
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        problem = f"{escape(path)} {'does not exist' if missing else 'cannot be read'}."
        raise Refusal(problem, f"{error.strerror}.", "Give the path of a log file that you can read.") from error


def diagnose_text(text: str) -> Diagnosis:
    return _diagnose(io.StringIO(text), "The log")


def _diagnose(stream: TextIO, name: str) -> Diagnosis:
    culprit = _culprit(finding for window in windows(stream, name) for finding in findings(window))
    if culprit is None or culprit.weight is Weight.SYMPTOM:
        return Diagnosis(UNDETERMINED, None, "", culprit.advice if culprit else NO_ERROR)
    remedy = culprit.advice or REMEDIES.get(culprit.cause, NO_RULE)
    if culprit.symbol:
        remedy = f"The missing symbol is {culprit.symbol}. {remedy}"
    return Diagnosis(culprit.cause, culprit.line, culprit.evidence, remedy)


def _culprit(found: Iterable[LogFinding]) -> LogFinding | None:
    """The first real error, which ends the reading; failing that, the best of what is left."""
    kept: dict[Weight, LogFinding] = {}
    for finding in found:
        weight = finding.weight
        if weight is Weight.VERDICT:
            return _best(kept.get(Weight.CAUGHT), kept.get(Weight.PROBE), finding)
        if weight is Weight.ERROR:
            return _best(kept.get(Weight.CAUGHT), finding)
        if weight is Weight.SYMPTOM and Weight.CAUGHT in kept:
            break
        if weight is Weight.PROGRESS:
            for harmless in (Weight.PROBE, Weight.HINT, Weight.CAUGHT):
                kept.pop(harmless, None)
        elif weight not in kept or (finding.named and not kept[weight].named):
            kept[weight] = finding
    probe = kept.get(Weight.PROBE)
    # A probe with a known cause tells why a part was left out; any other tells nothing.
    suspect = _best(probe if probe and probe.named else None, kept.get(Weight.HINT))
    return kept.get(Weight.CAUGHT) or suspect or kept.get(Weight.SYMPTOM)


def _best(*candidates: LogFinding | None) -> LogFinding | None:
    """The first with a known cause, or else the first."""
    return min(filter(None, candidates), key=lambda finding: not finding.named, default=None)
