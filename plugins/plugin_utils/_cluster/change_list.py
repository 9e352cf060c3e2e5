"""What --diff shows of a switch: short enough to be read. The plan has already listed what is removed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...module_utils._base.paths import within
from ...module_utils._model import receipt

Diff = Mapping[str, str]


def shortened(diffs: Sequence[Diff], prefix: str) -> list[Diff]:
    """A file that is rewritten keeps its diff. What is added or taken out elsewhere gets a line, and the prefix one."""
    rewritten, lines, in_prefix = [], [], 0
    for diff in (each for each in diffs if "after_header" in each):
        path = diff["after_header"]
        if diff["before"] and diff["after"] and path != receipt.path(prefix):
            rewritten.append(diff)
        elif within(path, prefix):
            in_prefix += 1
        elif diff["after"]:
            lines.append(f"+ {path}: {_in_one_line(diff['after'])}")
        else:
            lines.append(f"- {diff['before'].strip()}")
    if in_prefix:
        lines.append(f"  {prefix}: {in_prefix} of the stack's own files")
    return [*rewritten, {"prepared": "\n".join(lines)}] if lines else list(rewritten)


def _in_one_line(text: str) -> str:
    return " | ".join(line for line in text.splitlines() if line.strip() and not line.startswith("#"))
