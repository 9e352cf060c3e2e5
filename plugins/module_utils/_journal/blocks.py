"""Marked lines in someone else's text, as bytes: whatever surrounds them is never decoded or changed.

The opening marker holds all that an exact undo needs, since any of the hosts that share the file may be the last.
A block's name is its position, followed by its owner if it has one: "end /opt/rankzero".
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace

POSITIONS = ("start", "guard", "end")
MARK = "rankzero"

_INTERACTIVE = rb"""(?:\$-|\$\{-[^}]*\}|\$\{?PS1\b)"""
_GUARD = re.compile(
    rb"""^[ \t]*(?:
        case\ [^\n]*%(test)s[^\n]*\bin\b(?:(?!\besac\b).){0,300}?\breturn\b
      | if\ [^\n]*%(test)s[^\n]*?\s*\bthen\s+(?:\#[^\n]*\s+)*return\b
      | (?:\[|test\ )[^\n]*%(test)s[^\n]*(?:&&|\|\|)[ \t]*return\b
    )"""
    % {b"test": _INTERACTIVE},
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


class Damaged(ValueError):
    """The markers do not pair up, so it is not known which lines are ours."""


@dataclass(frozen=True)
class Block:
    name: str
    body: bytes
    hosts: frozenset[str]
    created: bool = False  # the file was made for our blocks
    joined: bool = False  # the file had no final newline
    edited: bool = False  # someone changed the body
    span: tuple[int, int] = (0, 0)

    def render(self) -> bytes:
        flags = [name for name in ("created", "joined") if getattr(self, name)]
        notes = " ".join([f"sum={_sum(self.body)}", *flags, "hosts=" + ",".join(sorted(self.hosts))])
        opening, closing = f"# >>> {MARK} {self.name} >>> {notes}\n", f"# <<< {MARK} {self.name} <<<\n"
        return opening.encode() + self.body + closing.encode()


def find(text: bytes, name: str) -> Block | None:
    openings = list(re.finditer(rf"(?m)^[ \t]*# >>> {MARK} {re.escape(name)} >>>(.*)\n".encode(), text))
    closings = list(re.finditer(rf"(?m)^[ \t]*# <<< {MARK} {re.escape(name)} <<<[ \t\r]*(?:\n|\Z)".encode(), text))
    if not openings and not closings:
        return None
    if len(openings) != 1 or len(closings) != 1 or closings[0].start() < openings[0].end():
        raise Damaged(f"the markers '# >>> {MARK} {name} >>>' and '# <<< {MARK} {name} <<<' do not pair up")
    notes = {
        key: value for key, __, value in (note.partition("=") for note in openings[0][1].decode("latin-1").split())
    }
    body = text[openings[0].end() : closings[0].start()]
    return Block(
        name,
        body,
        hosts=frozenset(filter(None, notes.get("hosts", "").split(","))),
        created="created" in notes,
        joined="joined" in notes,
        edited=notes.get("sum") != _sum(body),
        span=(openings[0].start(), closings[0].end()),
    )


def insert(text: bytes, name: str, body: bytes, host: str, created: bool) -> bytes:
    """Add or update the block in this host's name. A block that is there already stays where it is."""
    body += b"\n" if body and not body.endswith(b"\n") else b""
    if old := find(text, name):
        new = replace(old, body=body, hosts=old.hosts | {host}, created=old.created or created)
        return _splice(text, old.span, new.render())
    others, position = every_block(text), name.split()[0]
    new = Block(name, body, frozenset([host]), created or any(block.created for block in others))
    if position == "start":
        return new.render() + text
    if position == "end":
        joined = bool(text) and not text.endswith(b"\n")
        return text + b"\n" * joined + replace(new, joined=joined).render()
    for guard in _GUARD.finditer(text):
        if not any(block.span[0] <= guard.start() < block.span[1] for block in others):
            return _splice(text, (guard.start(), guard.start()), new.render())
    return text


def withdraw(text: bytes, block: Block, host: str) -> bytes:
    """Take this host's name off the block, and the block out if no other host uses it."""
    if others := block.hosts - {host}:
        return _splice(text, block.span, replace(block, hosts=others).render())
    start, end = block.span
    if block.joined and (following := next((one for one in every_block(text) if one.span[0] == end), None)):
        # The newline that we added goes with the last of our blocks.
        return _splice(text, (start, following.span[1]), replace(following, joined=True).render())
    if block.joined and end == len(text) and start:
        start -= 2 if text[:start].endswith(b"\r\n") and text.endswith(b"\r\n") else 1
    return _splice(text, (start, end), b"")


def every_block(text: bytes) -> list[Block]:
    names = re.findall(rf"(?m)^[ \t]*# (?:>>>|<<<) {MARK} ([ -~]+?) (?:>>>|<<<)".encode(), text)
    return [block for name in dict.fromkeys(names) if (block := find(text, name.decode()))]


def _splice(text: bytes, span: tuple[int, int], new: bytes) -> bytes:
    return text[: span[0]] + new + text[span[1] :]


def _sum(body: bytes) -> str:
    return hashlib.sha256(body.replace(b"\r\n", b"\n")).hexdigest()[:8]
