"""Finds versions that fit the compatibility table, or the nearest ones that would."""

# pylint: disable=dangerous-default-value  # a Mapping is read-only, which mypy enforces
from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence

from ...module_utils._base.errors import Refusal
from .compatibility import Rule, Table
from .pep440 import Version

Candidates = Mapping[str, Sequence[str]]  # for each name, the preferred version first
_ABSENT = "absent"
_ELSEWHERE = {
    "numpy": "ask for numpy=={} in rankzero_python_requirements",
    "mpi4py": "ask for mpi4py=={} in rankzero_python_requirements",
    "mpi": "name one that implements MPI-{} in rankzero_mpi_prefix, or set rankzero_mpi to mpich",
    "gcc": "load GCC {} through rankzero_build_modules",
    "cmake": "install CMake {}, or load it through rankzero_build_modules",
}


def choose(table: Table, candidates: Candidates, present: Collection[str] = ()) -> dict[str, str]:
    """`present` names what the user's own environment holds: whether that has wheels is beside the point."""
    rules = [rule for rule in table.rules if not (rule.subject in present and rule.other == "python")]
    if (found := _solve(candidates, rules)) is not None:
        return found
    nearest, changed = _nearest(table, candidates, rules)
    # With all else as in the nearest set, the rules that are still broken are the ones to blame.
    wished = {**nearest, **{name: candidates[name][0] for name in changed}} or _preferred(candidates)
    broken = [rule for rule in rules if rule.is_broken(wished)]
    open_choices = {name for name, versions in candidates.items() if len(versions) > 1}
    certain = [rule for rule in broken if open_choices.isdisjoint((rule.subject, rule.other))]
    cause = " ".join(table.explain(rule, wished) for rule in certain or broken)
    if not changed:
        raise Refusal("These versions cannot work together.", cause, "Choose ones that meet this.")
    whole = ", ".join(table.named(*each) for each in nearest.items() if each[0] in table.releases)
    steps = " and ".join(_how(table, name, nearest.get(name, _ABSENT), name in present) for name in changed)
    raise Refusal("These versions cannot work together.", cause, f"The nearest set that can is {whole}: {steps}.")


def by_distance(table: Table, name: str, version: str) -> list[str]:
    """The known releases, nearest first; of two that are as near, the newer."""
    releases = table.releases.get(name, ())
    series = [Version(each).release[:2] for each in releases]
    wanted = Version(version).release[:2] if releases else ()
    older = sum(each < wanted for each in series)
    place = older if wanted in series else older - 0.5  # an unknown series lies between two known ones
    return [releases[index] for index in sorted(range(len(releases)), key=lambda index: (abs(index - place), -index))]


def _preferred(candidates: Candidates) -> dict[str, str]:
    return {name: versions[0] for name, versions in candidates.items()}


def _solve(candidates: Candidates, rules: Sequence[Rule], chosen: Mapping[str, str] = {}) -> dict[str, str] | None:
    if not candidates:
        return dict(chosen)
    name = min(candidates, key=lambda each: len(candidates[each]) > 1)
    rest = {other: versions for other, versions in candidates.items() if other != name}
    concerned = [rule for rule in rules if name in (rule.subject, rule.other)]
    for version in candidates[name]:
        tried = chosen if version == _ABSENT else {**chosen, name: version}
        fits = not any(rule.is_broken(tried) for rule in concerned)
        if fits and (found := _solve(rest, rules, tried)) is not None:
            return found
    return None


def _nearest(table: Table, candidates: Candidates, rules: Sequence[Rule]) -> tuple[dict[str, str], Sequence[str]]:
    """With as few names changed as can be. Dropping one comes last, then the distance decides."""
    others = {name: by_distance(table, name, version) for name, version in _preferred(candidates).items()}
    for name in others.keys() & table.ways_to_drop.keys():
        others[name].append(_ABSENT)
    changeable = [name for name in others if others[name]]
    for count in (1, 2, 3):
        sets = [
            (found, names)
            for names in itertools.combinations(changeable, count)
            if (found := _solve(_widened(candidates, others, names), rules)) is not None
        ]
        if sets:
            return min(
                sets,
                key=lambda each: sum(others[name].index(each[0][name]) if name in each[0] else 99 for name in each[1]),
            )
    return {}, ()


def _widened(candidates: Candidates, others: Candidates, names: Sequence[str]) -> Candidates:
    """With `names` first, so that they move as little as they can and the free choices follow."""
    return {name: others[name] for name in names} | {
        name: each for name, each in candidates.items() if name not in names
    }


def _how(table: Table, name: str, version: str, is_present: bool) -> str:
    if version == _ABSENT:
        return table.ways_to_drop[name]
    if is_present:
        return f"install {table.named(name, version)} in your environment yourself"
    return _ELSEWHERE[name].format(version) if name in _ELSEWHERE else f'set rankzero_{name}_version to "{version}"'
