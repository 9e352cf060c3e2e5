"""Latency and bandwidth between all pairs of hosts, and the pairs that stand out."""

from __future__ import annotations

import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .._base.phrases import speed

_LINE = re.compile(r"(?m)^PAIR (\d+) (\d+) (\S+) (\S+)$")
_FACTOR = 3
_NOISE_MICROSECONDS = 5  # one more switch on the way is no fault
_MOST_LINES = 12


def parse(output: str, members: Mapping[int, str]) -> list[dict[str, Any]]:
    """`members` names each rank's host."""
    pairs: list[dict[str, Any]] = [
        {
            "hosts": [members[int(a)], members[int(b)]],
            "microseconds": float(late) * 1e6,
            "bytes_per_second": float(rate),
        }
        for a, b, late, rate in sorted(_LINE.findall(output), key=lambda row: (int(row[0]), int(row[1])))
    ]
    # The best quarter is the standard: among three hosts, one bad one spoils most of the pairs, and so the median.
    quarter = (len(pairs) - 1) // 4
    latency = sorted(pair["microseconds"] for pair in pairs)[quarter]
    rate = sorted((pair["bytes_per_second"] for pair in pairs), reverse=True)[quarter]
    for pair in pairs:
        is_late = pair["microseconds"] > latency * _FACTOR + _NOISE_MICROSECONDS
        pair["outlier"] = is_late or pair["bytes_per_second"] < rate / _FACTOR
    return pairs


def describe(pairs: Sequence[Mapping[str, Any]]) -> list[str]:
    medians = {name: statistics.median(pair[name] for pair in pairs) for name in ("microseconds", "bytes_per_second")}
    outliers = [pair for pair in pairs if pair["outlier"]]
    lines = [f"Pairs of hosts: {len(pairs)} measured, median {_figures(medians)}, {len(outliers) or 'no'} outliers"]
    lines += [f"  outlier: {' and '.join(pair['hosts'])}, {_figures(pair)}" for pair in outliers[:_MOST_LINES]]
    slow, every = (Counter(host for pair in chosen for host in pair["hosts"]) for chosen in (outliers, pairs))
    return lines + [f"  {host} is slow to every other host" for host in slow if slow[host] == every[host] > 1]


def _figures(pair: Mapping[str, Any]) -> str:
    return f"{pair['microseconds']:.1f} us and {speed(pair['bytes_per_second'])}"
