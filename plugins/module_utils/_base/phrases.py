"""Lists, other programs' output and figures, made fit for a message."""

from __future__ import annotations

from collections.abc import Iterable


def some(names: Iterable[str], limit: int | None = 8, separator: str = ", ") -> str:
    unique = list(dict.fromkeys(names))
    shown = unique[:limit]
    return separator.join(shown) + (f" and {len(unique) - len(shown)} more" if len(shown) < len(unique) else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def one_line(output: str, last: int = 0) -> str:
    """All of it, or its `last` characters."""
    return " ".join(output.split())[-last:]


def printable(text: str) -> str:
    """A file's name is no terminal code."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def speed(bytes_per_second: float) -> str:
    return f"{bytes_per_second / 1e9:.1f} GB/s" if bytes_per_second >= 1e9 else f"{bytes_per_second / 1e6:.0f} MB/s"


def size(count: int) -> str:
    """Of a number of bytes."""
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 0.1):.1f} MB"
