"""Everything in a log that bears on its failure, in order, each with its weight and its cause."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from . import symbols
from .markers import ERRORS, NOISE, PROGRESS, SYMPTOMS
from .messages import LONGEST, Message
from .reading import REACH, Window
from .readings import READINGS
from .rules import UNDETERMINED, Rule, Weight
from .statements import STATEMENTS

# Of two matches at one place, the earlier rule is used.
SEARCHED = (*NOISE, *SYMPTOMS, *PROGRESS, *STATEMENTS, *ERRORS)
# A message's explanation may run on into the notes after it.
_NOTES = 1500


@dataclass(frozen=True)
class Finding:
    weight: Weight
    cause: str = UNDETERMINED
    line: int = 0
    evidence: str = ""
    advice: str = ""
    symbol: str = ""

    @property
    def named(self) -> bool:
        return self.cause != UNDETERMINED


def findings(window: Window) -> Iterator[Finding]:
    text = window.text
    hidden_until, counted_until, line = 0, 0, window.first_line
    for place, rule, found in _matches(window):
        if rule.weight in (Weight.NOISE, Weight.SYMPTOM):
            hidden_until = max(hidden_until, found.end())
        if place < window.start or rule.weight is Weight.NOISE:
            continue
        if rule.weight in (Weight.SYMPTOM, Weight.PROGRESS):
            yield Finding(rule.weight, advice=rule.advice)
        elif place >= hidden_until:
            line += text.count("\n", counted_until, place)
            counted_until = place
            if finding := _judge(rule, Message.around(text, place), line):
                yield finding


def _matches(window: Window) -> list[tuple[int, Rule, re.Match[str]]]:
    # Logs repeat a small vocabulary. Looking there first spares the text itself nearly every search.
    vocabulary = " ".join(set(window.text.split()))
    matches = [
        (found.start("at" if "at" in rule.regex.groupindex else 0), rule, found)
        for rule in SEARCHED
        if all(word in vocabulary for word in rule.words)
        for found in rule.regex.finditer(window.text)
    ]
    return sorted((match for match in matches if match[0] < window.end), key=lambda match: match[0])


def _judge(rule: Rule, message: Message, line: int) -> Finding | None:
    if message.is_source_code:
        return None
    if not rule.holds(message.text, *message.surroundings):
        return None
    finding = Finding(rule.weight, rule.cause, line, _evidence(message))
    if not finding.named:
        finding = _read(finding, message)
    if message.is_warning:
        return replace(finding, weight=Weight.HINT) if finding.named else None
    return replace(finding, weight=message.weight_as_error()) if rule.weight is Weight.ERROR else finding


def _read(finding: Finding, message: Message) -> Finding:
    """Give an error the cause that its own message supports, if any."""
    text = message.text
    undefined = symbols.UNDEFINED.search(text, message.start, message.end + _NOTES)
    if undefined and undefined.start() < message.end:
        before, after = text[max(undefined.start() - REACH, 0) : undefined.start()], text[undefined.end() :][:REACH]
        cause, symbol = symbols.read(undefined, before, after)
        return replace(_moved(finding, message, undefined.start()), cause=cause, symbol=symbol.name[:LONGEST])
    for rule, offset in _fitting(text[message.start : message.end + _NOTES], message.end - message.start):
        strong_enough = rule.weight is Weight.ERROR or finding.weight is Weight.HINT
        if strong_enough and rule.holds(text, *message.surroundings):
            return replace(_moved(finding, message, message.start + offset), cause=rule.cause, advice=rule.advice)
    return finding


@lru_cache(maxsize=64)  # Ranks and parallel jobs repeat each other.
def _fitting(passage: str, length: int) -> tuple[tuple[Rule, int], ...]:
    """The rules with a match that begins in the first `length` characters, and where."""
    matches = ((rule, rule.regex.search(passage)) for rule in (*STATEMENTS, *READINGS))
    return tuple((rule, found.start()) for rule, found in matches if found and found.start() < length)


def _moved(finding: Finding, message: Message, place: int) -> Finding:
    """Point at the line that says it, in a message of several lines."""
    if not re.search(r"[\r\n]", message.text[message.marker : place]):
        return finding
    line = finding.line + message.text.count("\n", message.marker, place)
    return replace(finding, line=line, evidence=_evidence(Message.around(message.text, place)))


def _evidence(message: Message) -> str:
    """One line, with nothing in it that a terminal would act on."""
    body = re.sub(r"\s*[\r\n]\s*", " ", message.body.strip())[: 2 * LONGEST]
    return body if body.isprintable() else "".join(each if each.isprintable() else " " for each in body)
