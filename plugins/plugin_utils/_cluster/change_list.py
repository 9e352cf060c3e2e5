"""What --diff shows of a switch: one line for each line that changes. The plan has already listed what is purged."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._base.paths import within
from ...module_utils._model import receipt

Diff = Mapping[str, str]
_OUR_COMMENTS = ("# >>> rankzero", "# <<< rankzero", "# Written by rankzero")


def shortened(diffs: Sequence[Diff], prefix: str) -> list[Diff]:
    """In the prefix, new files and the receipt are only counted."""
    lines, counted = [], 0
    for diff in (each for each in diffs if "after_header" in each):
        path = diff["after_header"]
        is_rewritten = diff["before"] and diff["after"] and path != receipt.path(prefix)
        if within(path, prefix) and not is_rewritten:
            counted += 1
        elif diff["after"]:
            lines += [f"{sign} {path}: {line}" for sign, line in _changed_lines(diff["before"], diff["after"])]
        else:
            lines.append(f"- {diff['before'].strip()}")
    if counted:
        lines.append(f"  {prefix}: {counted} of the stack's own files")
    return [{"prepared": "\n".join(dict.fromkeys(lines))}] if lines else []


def _changed_lines(before: str, after: str) -> Iterator[tuple[str, str]]:
    old, new = before.splitlines(), after.splitlines()
    for verb, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if verb != "equal":
            for sign, changed in (("-", old[old_start:old_end]), ("+", new[new_start:new_end])):
                yield from ((sign, line) for line in changed if line.strip() and not line.startswith(_OUR_COMMENTS))
