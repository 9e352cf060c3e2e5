"""Judges what the ranks reported against what the inventory asked for.

A launcher and a library from different MPIs exit 0 with every process as rank 0 of 1, so nothing is taken from
MPI's own idea of the world.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..errors import Refusal

_LINE = re.compile(r"(?m)^RANK\t(\d+)\t(\d+)\t(\S+)\t([^\t\n]*)(.*)$")
_LARGEST_ERROR = 1e-4  # float32 sums in another order differ by about 1e-7
_BOXES_TO_KEEP = "1,2"
_DOCTOR = "Run rankzero.stack.doctor to see which copy wins where, then rankzero.stack.site."


@dataclass(frozen=True)
class Rank:
    rank: int
    size: int
    member: str
    results: dict[str, str]
    libraries: list[str]


def parse(output: str) -> list[Rank]:
    return [
        Rank(int(rank), int(size), member, dict(re.findall(r"(\w+)=(\S*)", results)), libraries.split("\t")[1:])
        for rank, size, member, results, libraries in _LINE.findall(output)
    ]


def judge(title: str, ranks: Sequence[Rank], slots: Mapping[str, int], libraries: Mapping[str, str]) -> str:
    """A line that states what was proven, or a Refusal. `libraries` names each member's own MPI library."""
    size = sum(slots.values())
    counted = Counter(rank.member for rank in ranks)
    for member, wanted in slots.items():
        if counted[member] != wanted:
            cause = f"{counted[member]} of its {wanted} ranks reported; the ranks ran on {dict(counted)}."
            raise Refusal(f"{title} did not run there.", cause, "Check that its name leads to it alone.", member)
    for rank in ranks:
        _judge_rank(title, rank, size, libraries.get(rank.member, ""), ranks[0])
    if sorted(rank.rank for rank in ranks) != list(range(size)):
        raise Refusal(f"{title} had the wrong ranks.", f"They were {[each.rank for each in ranks]}.", _DOCTOR)
    results = ranks[0].results
    facts = [f"{size} rank{'s' * (size > 1)} on {len(slots)} host{'s' * (len(slots) > 1)}", f"sum {results['sum']}"]
    facts += [f"weights {results['weights']} on every rank"] if "weights" in results else []
    facts += ["the right boxes kept"] if "kept" in results else []
    return f"{title}: {', '.join(facts)}, one MPI library in each rank"


def _judge_rank(title: str, rank: Rank, size: int, library: str, first: Rank) -> None:
    def wrong(cause: str, remedy: str = _DOCTOR) -> Refusal:
        return Refusal(f"{title} went wrong in rank {rank.rank}.", cause, remedy, rank.member)

    results, total = rank.results, size * (size + 1) // 2
    compare_hosts = "Run rankzero.stack.doctor to see how this host differs from the others."
    if rank.libraries != [library]:
        raise wrong(f"It mapped {' and '.join(rank.libraries) or 'no MPI library'}; only {library} belongs there.")
    if rank.size != size:
        raise wrong(f"Its world has {rank.size} ranks, not {size}: launcher and library are of different MPIs.")
    if results.get("sum") != str(total):
        raise wrong(f"Its sum is {results.get('sum')}, not {total}.", compare_hosts)
    if results.get("weights") != first.results.get("weights"):
        raise wrong(f"Its weights differ from those of rank {first.rank} on {first.member}.", compare_hosts)
    if not float(results.get("error", 0)) < _LARGEST_ERROR:
        raise wrong(f"Its weights are {results['error']} away from training in one process.", compare_hosts)
    if results.get("kept", _BOXES_TO_KEEP) != _BOXES_TO_KEEP:
        raise wrong(f"nms kept the boxes {results['kept']}, not {_BOXES_TO_KEEP}.", compare_hosts)
