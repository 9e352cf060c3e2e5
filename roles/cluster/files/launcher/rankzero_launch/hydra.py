"""The command line of Hydra, MPICH's mpiexec. It cannot be told to start each program through another."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

_WITHOUT_VALUE = re.compile(
    r"g?env(none|all)|l|prepend-rank|v|verbose|debug|info|version|h|help|print-all-exitcodes|(enable|disable)-.*"
    r"|pmi-port|hybrid-hosts|report-bindings"
)
_WITH_VALUE = re.compile(
    r"n|np|c|f|hostfile|machinefile|machine|hosts?|hostlist|ppn|perhost|grr|wdir|g?envlist|iface|localhost|rmk"
    r"|(launcher|bootstrap)(-exec)?|bind-to|binding|map-by|membind|topolib|demux|nameserver|usize"
    r"|.*-pattern|outfile|errfile"
)


def in_front_of_programs(arguments: Sequence[str], starter: str) -> list[str]:
    """The same arguments, with `starter` before each program. A colon begins another program with its options."""
    result, left = [], _with_file_read(arguments)
    while left:
        if left[0] == ":":
            count = 1
        elif left[0].startswith("-"):
            count = _length_of_option(left)
        else:
            result.append(starter)
            count = left.index(":") if ":" in left else len(left)
        result, left = result + left[:count], left[count:]
    return result


def _length_of_option(words: Sequence[str]) -> int:
    name, following = words[0].lstrip("-"), "".join(words[1:2])
    if name in ("genv", "env"):
        return 2 if "=" in following else 3
    if _WITHOUT_VALUE.fullmatch(name) or "=" in name:
        return 1
    if _WITH_VALUE.fullmatch(name):
        return 2
    # Intel's and MVAPICH's Hydra have options of their own.
    return 1 if following.startswith("-") or shutil.which(following) else 2


def _with_file_read(arguments: Sequence[str]) -> list[str]:
    """`-configfile FILE` at the end stands for that file's lines, each of which is one program."""
    if len(arguments) < 2 or arguments[-2].lstrip("-") != "configfile" or not Path(arguments[-1]).is_file():
        return list(arguments)
    words = list(arguments[:-2])
    for line in Path(arguments[-1]).read_text().splitlines():
        if of_line := line.partition("#")[0].split():
            words += [*of_line, ":"]
    return words[:-1]
