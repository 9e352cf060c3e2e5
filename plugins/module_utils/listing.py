"""Lists of names, short enough for a message."""

from __future__ import annotations

from collections.abc import Iterable


def some(names: Iterable[str], limit: int | None = 8, separator: str = ", ") -> str:
    unique = list(dict.fromkeys(names))
    shown = unique[:limit]
    return separator.join(shown) + (f" and {len(unique) - len(shown)} more" if len(shown) < len(unique) else "")
