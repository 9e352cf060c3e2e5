"""Which versions work together. A new release is a new row, or a new end to an open range."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils._base.titles import named, title
from .pep440 import SpecifierSet, Version

STACK = "stack"  # the subject of what always holds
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
        return self.subject == STACK or (self.subject in chosen and admits(self.versions, chosen[self.subject]))

    def is_broken(self, chosen: Mapping[str, str]) -> bool:
        return self.other in chosen and self.applies(chosen) and not admits(self.needed, chosen[self.other])

    def explain(self, chosen: Mapping[str, str]) -> str:
        who = "The stack" if self.subject == STACK else named(self.subject, chosen[self.subject])
        return f"{who} needs {title(self.other)} {self.needed}, not {chosen[self.other]}: {self.reason}."


RULES = (
    Rule(STACK, "", "python", ">=3.9", "the proof and the backend are written for it"),
    Rule(STACK, "", "pytorch", ">=1.12", "there is no recipe for older ones"),
    Rule(STACK, "", "tensorflow", ">=2.15", "nothing older has been made to work"),
    Rule(STACK, "", "mxnet", ">=1.9", "several older wheels lack the headers that Horovod needs"),
    Rule(STACK, "", "mpi", ">=3", "Horovod, the backend and the proof use calls such as MPI_Comm_split_type"),
    Rule(STACK, "", "mpi4py", ">=4.1", "older ones are tied to the MPI that compiled them"),
    Rule(STACK, "", "protobuf", ">=3.5", "there is no recipe for older ones"),
    Rule(STACK, "", "setuptools", "<80", "80 lacks parts that the builds of Horovod and torchvision use"),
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
    Rule("torch_mpi", "", "pytorch", ">=2.5", "older ones cannot load a backend by themselves"),
    Rule("pytorch_mpi", "<2.0", "nvcc", "<12", "its sources are older than that CUDA"),
    Rule("pytorch_mpi", "<2.9", "nvcc", "<13", "its sources are older than that CUDA"),
    *(
        Rule("torchvision", f"==0.{minor + 15}.*", "pytorch", f">=2.{minor}", "that is the release it was written for")
        for minor in range(17)
    ),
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
    Rule("horovod", "", "cmake", ">=3.13", "its build says so"),
    Rule("horovod", "", "nccl", ">=2.7", "it sends and receives through NCCL"),
    Rule("protobuf", ">=22", "cmake", ">=3.10", "its build says so"),
    Rule("protobuf", ">=22", "gcc", ">=8", "it is compiled as C++17, with Abseil"),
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
# The releases that can be chosen or proposed, oldest first. Of NumPy, one from each range that the rules tell apart.
RELEASES = {
    "python": tuple(f"3.{minor}" for minor in range(9, 15)),
    "pytorch": (
        *("1.13.1", "2.0.1", "2.1.2", "2.2.2", "2.3.1", "2.4.1", "2.5.1", "2.6.0", "2.7.1", "2.8.0", "2.9.1"),
        *("2.10.0", "2.11.0", "2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0"),
    ),
    "torchvision": tuple(f"0.{minor}.{int(minor == 15)}" for minor in range(14, 30)),
    "tensorflow": ("2.15.1", "2.16.2", "2.17.1", "2.18.1", "2.19.1", "2.20.0", "2.21.0", "2.22.0"),
    "mxnet": ("1.9.1",),
    "numpy": ("1.23.5", "1.26.4", "2.0.2", "2.2.6", "2.4.6"),
    "mpi4py": ("4.1.2",),
    "protobuf": ("3.5.1", "3.20.3", "3.21.12", "25.3"),
    "mpi": ("3",),
    "gcc": ("9", "11", "12", "13", "14"),
    "cmake": ("3.13", "4.5"),
}
# What the rules know no later series of.
_NEWEST = {
    **{name: RELEASES[name][-1] for name in ("python", "pytorch", "torchvision", "tensorflow", "mxnet", "protobuf")},
    "numpy": "2",
    "gcc": "14",
    "cmake": "4",
    "cuda": "13.2",
    "nvcc": "13.0",
    "nccl": "2",
    "mpi": "5",
}


@functools.cache
def admits(specifier: str, version: str) -> bool:
    """A pre-release or a vendor's build counts as the release that it is named after."""
    return not specifier or SpecifierSet(specifier).contains(Version(version).base_version)


def broken(chosen: Mapping[str, str]) -> list[Rule]:
    return [rule for rule in RULES if rule.is_broken(chosen)]


def needed(name: str, chosen: Mapping[str, str]) -> str:
    """The range of `name` that suits everything in `chosen`, as pip reads it."""
    return ",".join(rule.needed for rule in RULES if rule.other == name and rule.applies(chosen))


def warnings(chosen: Mapping[str, str]) -> Iterator[str]:
    for name, version in chosen.items():
        known = Version(_NEWEST[name]).release[:2] if name in _NEWEST else ()
        if known and Version(version).release[: len(known)] > known:
            yield (
                f"{named(name, version)} is newer than the compatibility table, which ends at "
                f"{'.'.join(map(str, known))}. It is tried all the same."
            )
