"""Which versions of Python, the frameworks and the tools work together. A new release is a new row."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._base.titles import TITLES
from .pep440 import SpecifierSet, Version

STACK_ITSELF = "stack"  # the subject of what always holds
_WHEELS = "it has wheels for no other"


@dataclass(frozen=True)
class Rule:
    """These `versions` of `subject` need `other`, if that is there at all, in the range `needed`."""

    subject: str
    versions: str
    other: str
    needed: str
    reason: str

    def applies(self, chosen: Mapping[str, str]) -> bool:
        return self.subject == STACK_ITSELF or (self.subject in chosen and admits(self.versions, chosen[self.subject]))

    def is_broken(self, chosen: Mapping[str, str]) -> bool:
        return self.other in chosen and self.applies(chosen) and not admits(self.needed, chosen[self.other])


@dataclass(frozen=True)
class Table:
    """Each component has one. The registry adds them to `BASE`."""

    rules: Sequence[Rule] = ()
    releases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # that can be chosen or proposed, oldest first
    newest: Mapping[str, str] = field(default_factory=dict)  # the rules know no later series
    titles: Mapping[str, str] = field(default_factory=dict)
    ways_to_drop: Mapping[str, str] = field(default_factory=dict)  # what a user can do without, and how

    def __add__(self, other: Table) -> Table:
        return Table(
            [*self.rules, *other.rules],
            {**self.releases, **other.releases},
            {**self.newest, **other.newest},
            {**self.titles, **other.titles},
            {**self.ways_to_drop, **other.ways_to_drop},
        )

    def broken(self, chosen: Mapping[str, str]) -> list[Rule]:
        return [rule for rule in self.rules if rule.is_broken(chosen)]

    def needed(self, name: str, chosen: Mapping[str, str]) -> str:
        """The range of `name` that suits everything in `chosen`, as pip reads it."""
        return ",".join(rule.needed for rule in self.rules if rule.other == name and rule.applies(chosen))

    def explain(self, rule: Rule, chosen: Mapping[str, str]) -> str:
        who = "The stack" if rule.subject == STACK_ITSELF else self.named(rule.subject, chosen[rule.subject])
        return f"{who} needs {self.title(rule.other)} {rule.needed}, not {chosen[rule.other]}: {rule.reason}."

    def warnings(self, chosen: Mapping[str, str]) -> Iterator[str]:
        for name, version in chosen.items():
            known = Version(self.newest[name]).release[:2] if name in self.newest else ()
            if known and Version(version).release[: len(known)] > known:
                yield (
                    f"{self.named(name, version)} is newer than the compatibility table, which ends at "
                    f"{'.'.join(map(str, known))}. It is tried all the same."
                )

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    def named(self, name: str, version: str) -> str:
        return f"{self.title(name)} {version}".strip()

    def listed(self, versions: Mapping[str, str]) -> str:
        return ", ".join(self.named(name, version) for name, version in sorted(versions.items()))


_RULES = (
    Rule(STACK_ITSELF, "", "python", ">=3.9", "the proof and the backend are written for it"),
    Rule(STACK_ITSELF, "", "pytorch", ">=1.12", "there is no recipe for older ones"),
    Rule(STACK_ITSELF, "", "tensorflow", ">=2.15", "nothing older has been made to work"),
    Rule(STACK_ITSELF, "", "mxnet", ">=1.9", "several older wheels lack the headers that Horovod needs"),
    Rule(STACK_ITSELF, "", "mpi", ">=3", "Horovod, the backend and the proof use calls such as MPI_Comm_split_type"),
    Rule(STACK_ITSELF, "", "mpi4py", ">=4.1", "older ones are tied to the MPI that compiled them"),
    Rule(STACK_ITSELF, "", "setuptools", "<80", "80 lacks parts that the extensions' builds use"),
    Rule("pytorch", "<2.0", "python", "<=3.10", _WHEELS),
    Rule("pytorch", "<2.2", "python", "<=3.11", _WHEELS),
    Rule("pytorch", "<2.6", "python", "<=3.12", _WHEELS),
    Rule("pytorch", "<2.9", "python", "<=3.13", _WHEELS),
    Rule("pytorch", "<2.15", "python", "<=3.14", _WHEELS),
    Rule("pytorch", ">=2.9", "python", ">=3.10", _WHEELS),
    Rule("pytorch", ">=2.15", "python", ">=3.11", _WHEELS),
    Rule("pytorch", "<2.3", "numpy", "<2", "it was compiled against NumPy 1"),
    Rule("pytorch", "<2.2", "setuptools", "<70", "its build helper imports what 70 dropped"),
    Rule("pytorch", ">=2.1", "gcc", ">=9", "its headers are C++17"),
    Rule("pytorch", ">=2.12", "gcc", ">=11", "its headers are C++20"),
    Rule("tensorflow", "<2.16", "python", "<=3.11", _WHEELS),
    Rule("tensorflow", "<2.20", "python", "<=3.12", _WHEELS),
    Rule("tensorflow", "<2.22", "python", "<=3.13", _WHEELS),
    Rule("tensorflow", ">=2.21", "python", ">=3.10", _WHEELS),
    Rule("tensorflow", "<2.18", "numpy", ">=1.23.5,<2", "it was compiled against NumPy 1"),
    Rule("tensorflow", ">=2.18", "numpy", ">=1.26", "it says so itself"),
    Rule("tensorflow", "", "gcc", ">=9", "its headers are C++17"),
    Rule("mxnet", "", "numpy", "<1.24", "it imports numpy.bool, which 1.24 dropped"),
    Rule("numpy", "<1.26", "python", "<=3.11", _WHEELS),
    Rule("numpy", "<2.1", "python", "<=3.12", _WHEELS),
    Rule("numpy", ">=2.1", "python", ">=3.10", _WHEELS),
    Rule("numpy", ">=2.3", "python", ">=3.11", _WHEELS),
    # Within a major version, a driver also runs what a later minor version compiled.
    Rule("cuda", "==11.*", "driver", ">=450.80.02", "NVIDIA says so"),
    Rule("cuda", "==12.*", "driver", ">=525.60.13", "NVIDIA says so"),
    Rule("cuda", ">=13", "driver", ">=580.65.06", "NVIDIA says so"),
    Rule("nvcc", "<11.4", "gcc", "<=9", "it refuses newer ones"),
    Rule("nvcc", "<12.0", "gcc", "<=11", "it refuses newer ones"),
    Rule("nvcc", "<12.4", "gcc", "<=12", "it refuses newer ones"),
    Rule("nvcc", "<12.8", "gcc", "<=13", "it refuses newer ones"),
    Rule("nvcc", "<13.0", "gcc", "<=14", "it refuses newer ones"),
    Rule("nvcc", "<13.1", "gcc", "<=15", "it refuses newer ones"),
)
# Of NumPy, one from each range that the rules tell apart.
_RELEASES = {
    "python": tuple(f"3.{minor}" for minor in range(9, 15)),
    "pytorch": (
        *("1.13.1", "2.0.1", "2.1.2", "2.2.2", "2.3.1", "2.4.1", "2.5.1", "2.6.0", "2.7.1", "2.8.0", "2.9.1"),
        *("2.10.0", "2.11.0", "2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0"),
    ),
    "tensorflow": ("2.15.1", "2.16.2", "2.17.1", "2.18.1", "2.19.1", "2.20.0", "2.21.0", "2.22.0"),
    "mxnet": ("1.9.1",),
    "numpy": ("1.23.5", "1.26.4", "2.0.2", "2.2.6", "2.4.6"),
    "mpi4py": ("4.1.2",),
    "mpi": ("3",),
    "gcc": ("9", "11", "12", "13", "14"),
    "cmake": ("3.13", "4.5"),
}
_NEWEST = {
    **{name: _RELEASES[name][-1] for name in ("python", "pytorch", "tensorflow", "mxnet")},
    "numpy": "2",
    "gcc": "14",
    "cmake": "4",
    "cuda": "13.2",
    "nvcc": "13.0",
    "nccl": "2",
    "mpi": "5",
}
BASE = Table(_RULES, _RELEASES, _NEWEST, TITLES, {"mxnet": "take mxnet out of rankzero_frameworks"})


@functools.cache
def admits(specifier: str, version: str) -> bool:
    """A pre-release or a vendor's build counts as the release that it is named after."""
    return not specifier or SpecifierSet(specifier).contains(Version(version).base_version)
