"""The lines with which a run ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ...module_utils import titles
from ...module_utils.phrases import some, speed
from ...module_utils.proof import pairs

_MOST_PURGED = 8


def lines(report: Mapping[str, Any]) -> list[str]:
    text = [f"Stack: {titles.listed(report['versions'])}"] if report["versions"] else []
    text += _purged(report["hosts"])
    for proof in report["proofs"]:
        way = f"{proof['library']} over {proof['transport']} at {speed(proof['bytes_per_second'])}"
        text += [f"  {proof['title']}: {', '.join(proof['facts'])}", f"    {proof['devices']}; {way}"]
    text += pairs.describe(report["pairs"]) if report["pairs"] else []
    result = [f"Result: {report['result']}."]
    result += [f"Busy, and not proven: {some(report['busy'])}."] if report["busy"] else []
    result += [f"Not part of this run: {some(report['absent'])}."] if report["absent"] else []
    result += ["The GPUs were not used: this stack has nothing for them."] * report["unused_gpus"]
    result += [f"This is a trial of {report['trial']}, which is not active."] if report["trial"] else []
    start = ["Start a job {where}: {command}".format(**report["start"])] if report["start"] else []
    return [*text, " ".join(result), *start]


def _purged(hosts: Mapping[str, Mapping[str, Any]]) -> list[str]:
    places = defaultdict(list)
    for name, host in hosts.items():
        for what in host["purged"]:
            places[what].append(name)
    text = [f"  purged on {some(names, 3)}: {what}" for what, names in places.items()]
    return text[:_MOST_PURGED] + [f"  and {len(text) - _MOST_PURGED} more, in the report"] * bool(text[_MOST_PURGED:])
