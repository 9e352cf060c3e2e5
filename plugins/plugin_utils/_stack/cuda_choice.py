"""Whether the stack is for GPUs, and with which build of PyTorch and which nvcc. The driver is taken as it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._base import titles
from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import some
from ...module_utils._base.releases import numbers
from .._settings.settings import wants_python
from .._versions import catalog_cuda, compatibility, frameworks, version_choice
from .planned_host import PlannedHost

_OR_CPU = "Or set rankzero_accelerator to cpu."


@dataclass(frozen=True)
class Cuda:
    build: str  # the CUDA version of PyTorch's wheel; empty without a stock wheel
    toolkit: str  # nvcc's; empty if none fits, and nothing is known to need one
    architectures: list[str]

    @property
    def major(self) -> str:
        return (self.build or self.toolkit).partition(".")[0]

    @property
    def options(self) -> dict[str, str]:
        """For a package that nvcc compiles."""
        return {"cuda": self.toolkit, "gpu_architectures": " ".join(self.architectures)}


def choose(hosts: Sequence[PlannedHost], partial: bool, compiled: str = "") -> Cuda | None:
    """One choice for the fleet. In a partial run, the receipts speak for the hosts that are absent.

    `compiled` is the version of a PyTorch that is built from source. That loads the toolkit's libraries on every host.
    """
    settings = hosts[0].settings
    pytorch = (
        frameworks.pytorch_build(settings, hosts[0].facts["platform"]["own_python"]) if wants_python(settings) else ""
    )
    if not (wants_python(settings) or settings["mpich_cuda"]) or not _is_for_gpus(hosts, pytorch):
        return None
    pytorch = "" if compiled else pytorch
    if wants_python(settings) and (others := [name for name in settings["frameworks"] if name != "pytorch"]):
        remedy = f"Take it out of rankzero_frameworks. {_OR_CPU}"
        problem = f"{titles.title(others[0])} cannot be set up for GPUs."
        raise Refusal(problem, "Only PyTorch can be.", remedy, hosts[0].name)
    earlier = [Cuda(**host.receipt["cuda"]) for host in hosts if partial and host.receipt.get("cuda")][:1]
    architectures = _architectures(hosts, [each for choice in earlier for each in choice.architectures])
    found = {version for host in hosts for version in host.facts["cuda_toolkits"].values()}
    if compiled:
        found.intersection_update(*(host.facts["cuda_toolkits"].values() for host in hosts))
    toolkits = [*(choice.toolkit for choice in earlier if choice.toolkit), *sorted(found, key=numbers, reverse=True)]
    needs_nvcc = "horovod" in settings["components"] or settings["mpich_cuda"] or compiled
    obstacles: list[str] = []

    def fitting(version: str) -> Cuda | None:
        for build in sorted(_builds(version), key=lambda build: build not in [choice.build for choice in earlier]):
            unfit = {each: _toolkit_obstacle(each, build, hosts, architectures, compiled) for each in toolkits}
            fit = sorted(
                (each for each in toolkits if not unfit[each]), key=lambda each: each != build or bool(earlier)
            )
            obstacle = _wheel_obstacle(build, hosts, architectures) if build else ""
            if not obstacle and (fit or not needs_nvcc):
                return Cuda(build, next(iter(fit), ""), architectures)
            lacking = "the hosts have no CUDA toolkit in common" if compiled else "no host has an nvcc"
            obstacle = obstacle or some(unfit.values(), separator="; ") or lacking
            obstacles.append(f"\n          {f'its build for CUDA {build}: ' * bool(build)}{obstacle}")
        return None

    if chosen := fitting(pytorch):
        return chosen
    cause = f"Nothing fits.{''.join(obstacles)}"
    releases = (
        [each for each in version_choice.by_distance("pytorch", pytorch) if catalog_cuda.builds(each)]
        if pytorch
        else []
    )
    nearest = next(((release, cuda) for release in releases if (cuda := fitting(release))), None)
    other = (
        f"The nearest that fits is PyTorch {nearest[0]} for CUDA {nearest[1].build}. Or install"
        if nearest
        else "Install"
    )
    raise Refusal(
        f"{f'PyTorch {pytorch or compiled}' if pytorch or compiled else 'MPICH'} cannot be set up for these GPUs.",
        cause,
        f"{other} a CUDA toolkit that fits on {'every' if compiled else 'one'} host (rankzero_cuda_home names its "
        f"folder), or upgrade the driver yourself. {_OR_CPU}",
        hosts[0].name,
    )


def follow(hosts: Sequence[PlannedHost], locked: Mapping[str, Any] | None) -> Cuda | None:
    """The choice that a lock file has made, if it suits these hosts."""
    if locked is None:
        return None
    cuda = Cuda(**locked)
    for host in hosts:
        unserved = {gpu["architecture"] for gpu in host.facts["gpus"]} - set(cuda.architectures)
        obstacle = f"It has no code for the architecture {some(sorted(unserved))}" if unserved else ""
        if obstacle := obstacle or _driver_obstacle(cuda.build or cuda.toolkit, [host]):
            remedy = "Write the lock anew with such a host in the run, and rankzero_write_lock: true."
            raise Refusal("The locked stack is not for these GPUs.", f"{obstacle}.", remedy, host.name)
    return cuda


def _is_for_gpus(hosts: Sequence[PlannedHost], pytorch: str) -> bool:
    settings = hosts[0].settings
    if settings["accelerator"] != "auto":
        return bool(settings["accelerator"] == "cuda")
    if settings["slurm_gpus"] or settings["gpu_architectures"] or settings["mpich_cuda"]:
        return True
    if settings["launcher"] == "slurm" or pytorch.endswith("+cpu"):
        return False
    without = [host for host in hosts if not host.facts["gpus"]]
    if broken := [host.name for host in without if host.facts["gpu_hardware"]]:
        raise Refusal(
            "It has NVIDIA hardware, but nvidia-smi lists no GPU.",
            "The driver is missing, broken, or older than 510. The collection never changes the driver.",
            f"Install one that works. On an image builder, set rankzero_gpu_architectures. {_OR_CPU}",
            some(broken),
        )
    if without and len(without) < len(hosts):
        remedy = f"Take it out of mpi_cluster. {_OR_CPU}"
        raise Refusal("It has no GPU.", "Other hosts do.", remedy, some(host.name for host in without))
    return not without


def _architectures(hosts: Sequence[PlannedHost], earlier: Sequence[str]) -> list[str]:
    declared = hosts[0].settings["gpu_architectures"]
    present = {gpu["architecture"]: host.name for host in hosts for gpu in host.facts["gpus"]}
    for architecture, name in present.items():
        if declared and architecture not in declared:
            cause = f"It has a GPU of architecture {architecture}."
            raise Refusal("rankzero_gpu_architectures leaves it out.", cause, "Add that, or unset the variable.", name)
    if not (found := declared or {*present, *earlier}):
        remedy = 'Set rankzero_gpu_architectures, for example to ["8.0", "9.0"] for A100 and H100.'
        raise Refusal("The GPUs' architecture is unknown.", "No host shows a GPU.", remedy, hosts[0].name)
    return sorted(found, key=numbers)


def _builds(pytorch: str) -> list[str]:
    version, __, variant = pytorch.partition("+")
    if not pytorch:
        return [""]
    if variant.startswith("cu") and variant[2:].isdigit():
        return [f"{variant[2:-1]}.{variant[-1]}"]
    if variant or not (known := catalog_cuda.builds(version)):
        cause = "The collection knows the CUDA wheels from 2.2 on, with no suffix or with one such as +cu126."
        raise Refusal(f"PyTorch {pytorch} is not for these GPUs.", cause, f"Change it. {_OR_CPU}")
    return list(known)


def _wheel_obstacle(build: str, hosts: Sequence[PlannedHost], architectures: Sequence[str]) -> str:
    if unserved := [each for each in architectures if not catalog_cuda.wheel_runs_on(build, each)]:
        return f"it has no code for GPUs of architecture {some(unserved)}"
    return _driver_obstacle(build, hosts)


def _driver_obstacle(cuda: str, hosts: Sequence[PlannedHost]) -> str:
    needed = compatibility.needed("driver", {"cuda": cuda})
    drivers = {host.name: gpu["driver"] for host in hosts for gpu in host.facts["gpus"]}
    behind = [f"{name} has {driver}" for name, driver in drivers.items() if not compatibility.admits(needed, driver)]
    return f"CUDA {cuda} needs driver {needed.lstrip('>=')}, and {some(behind, 3)}" if behind else ""


def _toolkit_obstacle(
    version: str, build: str, hosts: Sequence[PlannedHost], architectures: Sequence[str], compiled: str
) -> str:
    toolkit = catalog_cuda.toolkit(version)
    if toolkit is None or (build and numbers(version)[0] != numbers(build)[0]):
        return f"nvcc {version} is of another major version"
    if unserved := [each for each in architectures if not toolkit.compiles_for(each)]:
        return f"nvcc {version} cannot compile for architecture {some(unserved)}"
    if compiled and compatibility.broken({"nvcc": version, "pytorch_mpi": compiled}):
        return f"nvcc {version} is too new for its sources"
    gcc = max((host.facts["platform"]["gcc"] for host in hosts), key=int)
    if compatibility.broken({"nvcc": version, "gcc": gcc}):
        return f"nvcc {version} does not accept GCC {gcc}"
    return _driver_obstacle(version, hosts)
