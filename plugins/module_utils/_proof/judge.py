"""Judges what the ranks reported against what the inventory asked for.

A launcher and a library from different MPIs exit 0 with every process as rank 0 of 1, so nothing is taken from
MPI's own idea of the world.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._base.errors import Refusal
from .._base.paths import within
from .._base.phrases import counted, some

_LINE = re.compile(r"(?m)^RANK\t(\d+)\t(\d+)\t(\S+)\t([^\t\n]*)(.*)$")
_LARGEST_ERROR = 1e-4  # float32 sums in another order differ by about 1e-7
_BOXES_TO_KEEP = "1,2"
_DOCTOR = "Run rankzero.stack.doctor to see which copy wins where, then rankzero.stack.site."


@dataclass(frozen=True)
class ExpectedHost:
    """What its ranks have to show."""

    machine: str
    arch: str
    mpi_library: str
    ucx_folder: str = ""  # if the MPI brings its own
    gpus: Sequence[str] = ()  # their names
    prefix: str = ""  # the stack's


@dataclass(frozen=True)
class Rank:
    rank: int
    size: int
    member: str
    results: dict[str, str]
    mpi: list[str] = field(default_factory=list)
    ucx: list[str] = field(default_factory=list)
    nccl: list[str] = field(default_factory=list)
    cudnn: list[str] = field(default_factory=list)  # it comes in parts
    libfabric: list[str] = field(default_factory=list)  # that NCCL's plugin is bound to


def parse(output: str, hosts: Mapping[str, ExpectedHost]) -> list[Rank]:
    members = {host.machine: name for name, host in hosts.items()}
    ranks = []
    for rank, size, machine, results, mapped in _LINE.findall(output):
        member = members.get(machine, machine.partition("/")[0])
        libraries = (re.findall(rf"\t{kind}=([^\t]+)", mapped) for kind in ("mpi", "ucx", "nccl", "cudnn", "libfabric"))
        ranks.append(Rank(int(rank), int(size), member, dict(re.findall(r"(\w+)=(\S*)", results)), *libraries))
    return sorted(ranks, key=lambda each: each.rank)


def judge(
    title: str,
    ranks: Sequence[Rank],
    slots: Mapping[str, int],
    hosts: Mapping[str, ExpectedHost],
    device: str,
    uses_mpi: bool,
) -> list[str]:
    """What was proven, in a few words each, or a Refusal. `device` is cpu or cuda."""
    size = sum(slots.values())
    check_places(title, ranks, slots)
    for rank in ranks:
        # Two architectures round differently.
        first = next(other for other in ranks if hosts[other.member].arch == hosts[rank.member].arch)
        _check_libraries(title, rank, hosts[rank.member], uses_mpi)
        _check_results(title, rank, size, first)
    if sorted(rank.rank for rank in ranks) != list(range(size)):
        raise Refusal(f"{title} had the wrong ranks.", f"They were {[each.rank for each in ranks]}.", _DOCTOR)
    results = ranks[0].results
    facts = [f"{counted(size, 'rank')} on {counted(len(slots), 'host')}", f"sum {results['sum']}"]
    if "weights" in results:
        facts.append(f"weights {results['weights']} on every rank")
    if "kept" in results:
        facts.append("the right boxes kept")
    if uses_mpi:
        facts.append("one MPI library in each rank")
    return [*facts, _devices(title, ranks, hosts, device)]


def failures(output: str) -> dict[str, str]:
    """Machine -> status, of the ranks that failed by themselves."""
    return dict(re.findall(r"(?m)^FAILED (\S+) (\d+)$", output))


def suspects(output: str, slots: Mapping[str, int], hosts: Mapping[str, ExpectedHost]) -> list[str]:
    """After a failed run: where a rank failed by itself, else where one never started, else where one never ended."""
    members = {host.machine: name for name, host in hosts.items()}
    failed = [members[each] for each in failures(output) if each in members]
    started = Counter(members.get(each) for each in re.findall(r"(?m)^STARTED (\S+)$", output))
    ended = Counter(rank.member for rank in parse(output, hosts))
    absent, unfinished = ([name for name in slots if seen[name] < slots[name]] for seen in (started, ended))
    return failed or absent or unfinished


def without_reports(output: str) -> str:
    return re.sub(r"(?m)^(?:(?:RANK|STARTED|FAILED)\s.*)?\n", "", output)


def check_places(title: str, ranks: Sequence[Rank], slots: Mapping[str, int]) -> None:
    counted = Counter(rank.member for rank in ranks)
    for member in {**slots, **counted}:
        if counted[member] != slots.get(member, 0):
            cause = f"{counted[member]} of its {slots.get(member, 0)} ranks reported; the ranks ran on {dict(counted)}."
            raise Refusal(f"{title} did not run there.", cause, "Check that its name leads to it alone.", member)


def _devices(title: str, ranks: Sequence[Rank], hosts: Mapping[str, ExpectedHost], wanted: str) -> str:
    used = Counter((rank.member, rank.results.get("device", "")) for rank in ranks)
    for (member, device), count in used.items():
        if not device.startswith(wanted) or (wanted == "cuda" and count > 1):
            cause = f"{count} of its ranks computed on {device}, and each should have its own {wanted} device."
            raise Refusal(f"{title} used the wrong device.", cause, "Check CUDA_VISIBLE_DEVICES there.", member)
    if wanted == "cpu":
        return "on CPUs"
    names = Counter(hosts[member].gpus[int(device.partition(":")[2])] for member, device in used)
    return "on " + some([f"{count} x {name}" for name, count in names.items()], separator=" and ")


def _wrong(title: str, rank: Rank, cause: str, remedy: str = _DOCTOR) -> Refusal:
    return Refusal(f"{title} went wrong in rank {rank.rank}.", cause, remedy, rank.member)


def _check_libraries(title: str, rank: Rank, host: ExpectedHost, uses_mpi: bool) -> None:
    if rank.mpi != [host.mpi_library] and (uses_mpi or rank.mpi):
        mapped = " and ".join(rank.mpi) or "no MPI library"
        raise _wrong(title, rank, f"It mapped {mapped}; only {host.mpi_library} belongs there.")
    if host.ucx_folder and (foreign := [path for path in rank.ucx if not within(path, host.ucx_folder)]):
        raise _wrong(title, rank, f"It mapped {foreign[0]}, not the UCX in {host.ucx_folder}.")
    for name, files in (("NCCL", rank.nccl), ("cuDNN", rank.cudnn)):
        if len(folders := sorted(set(map(os.path.dirname, files)))) > 1:
            remedy = "Take the one that PyTorch did not bring out of LD_PRELOAD and LD_LIBRARY_PATH."
            raise _wrong(title, rank, f"It mapped {name} from both {folders[0]} and {folders[1]}.", remedy)
    if host.prefix and (ours := [path for path in rank.libfabric if within(path, host.prefix)]):
        cause = f"NCCL's plugin is bound to {ours[0]}, which cannot use GPU memory, and not to the host's libfabric."
        raise _wrong(
            title, rank, cause, "Run rankzero.stack.site, with rankzero_write_lock if a lock file pins the MPI."
        )


def _check_results(title: str, rank: Rank, size: int, first: Rank) -> None:
    def differs(cause: str) -> Refusal:
        return _wrong(title, rank, cause, "Run rankzero.stack.doctor to see how this host differs from the others.")

    results, total = rank.results, size * (size + 1) // 2
    if rank.size != size:
        raise _wrong(
            title, rank, f"Its world has {rank.size} ranks, not {size}: launcher and library are of different MPIs."
        )
    if results.get("sum") != str(total):
        raise differs(f"Its sum is {results.get('sum')}, not {total}.")
    if results.get("weights") != first.results.get("weights"):
        raise differs(f"Its weights differ from those of rank {first.rank} on {first.member}.")
    is_close = float(results.get("error", 0)) < _LARGEST_ERROR  # NaN is not
    if not is_close:
        raise differs(f"Its weights are {results['error']} away from training in one process.")
    if results.get("kept", _BOXES_TO_KEEP) != _BOXES_TO_KEEP:
        raise differs(f"nms kept the boxes {results['kept']}, not {_BOXES_TO_KEEP}.")
