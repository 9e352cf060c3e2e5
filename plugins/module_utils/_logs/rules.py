"""What a row of the tables in `markers`, `statements` and `readings` means."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from functools import cached_property

UNDETERMINED = "undetermined"

_WORD = re.compile(r"[A-Za-z]+")
_ONLY_LETTERS = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256))
_LEAD = re.compile(r"(?:(?:[^\\.^$*+?{}\[\]|()']|\\\W)(?![?*{]))*")


class Weight(enum.Enum):
    """What a passage says about the run."""

    ERROR = "it failed here"
    CAUGHT = "an exception, which led to the next one"
    PROBE = "a trial failed, which the build may well survive"
    VERDICT = "the build did not survive the trial before"
    HINT = "this is the failure only if nothing else is"
    SYMPTOM = "something else failed earlier"
    PROGRESS = "the build went on, so earlier probes and hints were harmless"
    NOISE = "it only sounds like an error"


def expression(pattern: str) -> re.Pattern[str]:
    """A space stands for any white space, as logs get wrapped and flattened; ' stands for any quote, or none."""
    return re.compile(pattern.replace(" ", r"(?:\s+)").replace("'", r"[^\w\s]{0,3}?"), re.ASCII | re.DOTALL)


def vocabulary(text: str) -> str:
    """Each word of the text once. Logs repeat themselves, so this is far quicker to search than they are."""
    distinct = b" ".join(set(text.encode("ascii", "replace").split()))
    words = set(distinct.translate(_ONLY_LETTERS).split())
    return b" ".join(word if len(word) < 80 else word[:40] + word[-40:] for word in words).decode()


@dataclass(frozen=True)
class LogRule:
    """`pattern` counts where `near` matches the text around it and `unless` does not.

    A group named `at` marks the place to report, if that is not the start. `advice` replaces the cause's remedy.
    """

    cause: str
    pattern: str
    weight: Weight = Weight.ERROR
    near: str = ""
    unless: str = ""
    advice: str = ""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return expression(self.pattern)

    @cached_property
    def words(self) -> list[str]:
        """The literal words that the pattern begins with, longest first. Text without them need not be searched."""
        return sorted(_WORD.findall(_LEAD.findall(self.pattern)[0]), key=len, reverse=True)

    @cached_property
    def _conditions(self) -> list[tuple[re.Pattern[str], bool]]:
        return [(expression(text), wanted) for text, wanted in ((self.near, True), (self.unless, False)) if text]

    def holds(self, text: str, start: int, end: int) -> bool:
        return all(bool(regex.search(text, start, end)) is wanted for regex, wanted in self._conditions)


def rules(
    cause: str, *patterns: str, weight: Weight = Weight.ERROR, near: str = "", unless: str = "", advice: str = ""
) -> tuple[LogRule, ...]:
    return tuple(LogRule(cause, pattern, weight, near, unless, advice) for pattern in patterns)
