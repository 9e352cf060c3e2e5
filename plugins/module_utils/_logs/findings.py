"""Everything in a log that bears on its failure, in order, each with its weight and its cause."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import itemgetter

from . import symbols
from .markers import ERRORS, NOISE, PROGRESS, SYMPTOMS
from .meanings import READINGS
from .messages import LONGEST, Message
from .rules import UNDETERMINED, LogRule, Weight, vocabulary
from .statements import STATEMENTS
from .windows import REACH, Window

# Of two matches at one place, the earlier rule is used.
SEARCHED = (*NOISE, *SYMPTOMS, *STATEMENTS, *ERRORS)
# A message's explanation may run on into the notes after it.
_NOTES = 1500


@dataclass(frozen=True)
class LogFinding:
    weight: Weight
    cause: str = UNDETERMINED
    line: int = 0
    evidence: str = ""
    advice: str = ""
    symbol: str = ""

    @property
    def named(self) -> bool:
        return self.cause != UNDETERMINED


def findings(window: Window) -> Iterator[LogFinding]:
    text, present = window.text, vocabulary(window.text)
    # Builds report progress on every other line, but once between two findings says it all.
    progress, since = _possible(PROGRESS, present), window.start
    for place, finding in _failures(window, _possible(SEARCHED, present)):
        if any(rule.regex.search(text, since, place) for rule in progress):
            yield LogFinding(Weight.PROGRESS)
        since = place
        yield finding
    matches = (rule.regex.search(text, since) for rule in progress)
    if any(found and found.start() < window.end for found in matches):
        yield LogFinding(Weight.PROGRESS)


def _possible(rules: Iterable[LogRule], present: str) -> list[LogRule]:
    return [rule for rule in rules if all(word in present for word in rule.words)]


def _failures(window: Window, rules: list[LogRule]) -> Iterator[tuple[int, LogFinding]]:
    text = window.text
    matches = [
        (found.start(rule.regex.groupindex.get("at", 0)), found.end(), rule)
        for rule in rules
        for found in rule.regex.finditer(text)
    ]
    hidden_until, counted_until, line = 0, 0, window.first_line
    for place, end, rule in sorted(matches, key=itemgetter(0)):
        if rule.weight in (Weight.NOISE, Weight.SYMPTOM):
            hidden_until = max(hidden_until, end)
        if not window.start <= place < window.end:
            continue
        if rule.weight is Weight.SYMPTOM:
            yield place, LogFinding(rule.weight, advice=rule.advice)
        elif place >= hidden_until:
            line += text.count("\n", counted_until, place)
            counted_until = place
            if finding := _judge(rule, Message.around(text, place), line):
                yield place, finding


def _judge(rule: LogRule, message: Message, line: int) -> LogFinding | None:
    if message.is_source_code:
        return None
    if not rule.holds(message.text, *message.surroundings):
        return None
    finding = LogFinding(rule.weight, rule.cause, line, _evidence(message))
    if not finding.named:
        finding = _read(finding, message)
    if message.is_warning:
        return replace(finding, weight=Weight.HINT) if finding.named else None
    return replace(finding, weight=message.weight_as_error()) if rule.weight is Weight.ERROR else finding


def _read(finding: LogFinding, message: Message) -> LogFinding:
    """Give an error the cause that its own message supports, if any."""
    text = message.text
    passage = text[message.start : message.end + _NOTES]
    for rule, offset in _fitting(passage, message.marker - message.start, message.end - message.start):
        strong_enough = rule.weight is Weight.ERROR or finding.weight is Weight.HINT
        if strong_enough and rule.holds(text, *message.surroundings):
            return replace(_moved(finding, message, message.start + offset), cause=rule.cause, advice=rule.advice)
    undefined = symbols.UNDEFINED.search(text, message.start, message.end + _NOTES)
    if undefined and undefined.start() < message.end:
        before, after = text[max(undefined.start() - REACH, 0) : undefined.start()], text[undefined.end() :][:REACH]
        cause, symbol = symbols.read(undefined, before, after)
        return replace(_moved(finding, message, undefined.start()), cause=cause, symbol=symbol.name[:LONGEST])
    return finding


@lru_cache(maxsize=64)  # Ranks and parallel jobs repeat each other.
def _fitting(passage: str, marker: int, end: int) -> tuple[tuple[LogRule, int], ...]:
    """The rules with a match that touches `passage[marker:end]`, and where it begins."""
    matches = ((rule, rule.regex.search(passage)) for rule in (*STATEMENTS, *READINGS))
    return tuple(
        (rule, found.start()) for rule, found in matches if found and found.start() < end and found.end() > marker
    )


def _moved(finding: LogFinding, message: Message, place: int) -> LogFinding:
    """Point at the line that says it, in a message of several lines."""
    if not re.search(r"[\r\n]", message.text[message.marker : place]):
        return finding
    line = finding.line + message.text.count("\n", message.marker, place)
    return replace(finding, line=line, evidence=_evidence(Message.around(message.text, place)))


def _evidence(message: Message) -> str:
    """One line, with nothing in it that a terminal would act on."""
    body = re.sub(r"\s*[\r\n]\s*", " ", message.body.strip())[: 2 * LONGEST]
    return body if body.isprintable() else "".join(each if each.isprintable() else " " for each in body)
