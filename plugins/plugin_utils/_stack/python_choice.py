"""Which Python, which frameworks and which wheels a platform needs for the chosen components."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._base import releases, titles
from ...module_utils._base.errors import Refusal
from ...module_utils._system.platforms import Distribution
from .._pip import pip, requirements
from .._pip.requirements import Wish
from .._pip.resolution import THE_STACKS
from .._pip.wheels import Request
from .._settings.settings import FRAMEWORKS, Settings
from .._versions import catalog, catalog_cuda, compatibility, version_choice
from .._versions.compatibility import RELEASES
from .._versions.frameworks import DISTRIBUTIONS, present_version, wanted_versions
from .._versions.pep440 import Requirement
from .cuda_choice import Cuda

# Builds use these, so the stack has its own even beside an environment of the user's.
_TOOLS = ("pip", "wheel", "setuptools")
_FOR_HOROVOD = ("cffi", "cloudpickle", "packaging", "psutil", "pyyaml")
_FOR_PYTORCH = ("filelock", "fsspec", "jinja2", "networkx", "sympy", "typing-extensions", "ninja", "requests", "six")
_COMPILED = ("horovod", "torch_mpi")


@dataclass(frozen=True)
class Python:
    series: str
    source: catalog.Source | None  # None: the distribution's package, or the user's own
    versions: dict[str, str]  # a set that fits the compatibility table


def choose(
    settings: Settings, platform: Mapping[str, Any], distribution: Distribution, given: Mapping[str, str]
) -> Python:
    """`given` is the rest of the stack, and its tools."""
    own, asked = platform["own_python"], settings["python_version"]
    present = {name: version for name in DISTRIBUTIONS if (version := present_version(own, name))}
    fixed = {**given, **wanted_versions(settings, own)}
    fixed |= {name: present[name] for name in ("numpy", "mpi4py") if name in present}
    if own and asked and releases.series(asked) != own["python"]:
        cause = f"{own['path']} has Python {own['python']}, and its packages are never replaced."
        raise Refusal(f"rankzero_python_version is {asked}.", cause, "Unset it, or name a new rankzero_conda_env.")
    if own:
        pythons = [own["python"]]
    else:
        pythons = [releases.series(asked)] if asked else [*distribution.pythons, *reversed(RELEASES["python"])]
    wishes = requirements.wishes(settings["python_requirements"], _target(platform, pythons[0]).markers)
    candidates = {"python": pythons, **{name: _allowed(name, wishes) for name in ("numpy", "mpi4py")}}
    candidates |= {name: [version] for name, version in fixed.items()}
    chosen = version_choice.choose(candidates, [*present, *["python"] * bool(own)])
    version = asked or chosen["python"]
    is_there = own or version in distribution.pythons
    return Python(chosen["python"], None if is_there else catalog.cpython(version, settings["python_sha256"]), chosen)


def request(
    settings: Settings, platform: Mapping[str, Any], python: Python, cuda: Cuda | None, for_pytorch: Sequence[str]
) -> Request:
    """`for_pytorch` is what the tree of a PyTorch that is built from source asks for."""
    own, chosen, target = platform["own_python"], python.versions, _target(platform, python.series)
    present = {name: each["version"] for name, each in own.get("packages", {}).items() if name not in _TOOLS}
    compiled = {name: chosen[name] for name in _COMPILED if name in chosen}
    lacking = [name for name in FRAMEWORKS if name in chosen and not present_version(own, name)]
    torch, index = "", ""
    if "pytorch_mpi" in chosen:
        compiled["torch"], lacking = chosen["pytorch"], [name for name in lacking if name != "pytorch"]
    elif "pytorch" in lacking:
        torch, index = _pytorch_build(chosen["pytorch"], settings["pytorch_index_url"], platform["arch"], cuda)
    needed = [torch if name == "pytorch" else f"{name}=={chosen[name]}" for name in lacking]
    needed += [f"{name}{compatibility.needed(name, chosen)}" for name in ("numpy", "mpi4py", *_TOOLS, *_FOR_HOROVOD)]
    if "pytorch_mpi" in chosen:
        needed += [*_FOR_PYTORCH, *(each for each in for_pytorch if _name(each) not in THE_STACKS)]
        needed += ["cmake>=3.19,<4"] * ("cmake" not in present)  # 4 refuses some of what PyTorch bundles
        needed += [f"nvidia-nccl-cu{cuda.major}"] if cuda else []
    torchvision = "" if "torchvision" in present else chosen.get("torchvision", "")
    needed += ["pillow"] * bool(torchvision)
    _check_clashes(compiled, present, own)
    _check_wishes(requirements.wishes(settings["python_requirements"], target.markers), chosen, present)
    return Request(target, needed, index, torchvision, present, compiled, settings["python_requirements"])


def _name(requirement: str) -> str:
    return requirements.wheel_name(Requirement(requirement).name)


def _target(platform: Mapping[str, Any], series: str) -> pip.Target:
    return pip.Target(platform["arch"], platform["glibc"], series)


def _allowed(name: str, wishes: Sequence[Wish]) -> list[str]:
    """The known releases that the user's requirements admit, newest first; else the versions that they name."""
    ranges = [wish.requirement.specifier for wish in wishes if wish.name == name]
    bounds = [each.version.removesuffix(".*") for specifier in ranges for each in specifier if each.operator != "==="]
    for versions in (reversed(RELEASES[name]), bounds):
        if found := [each for each in versions if all(specifier.contains(each) for specifier in ranges)]:
            return found
    return list(reversed(RELEASES[name]))  # pip will judge


def _check_clashes(compiled: Mapping[str, str], present: Mapping[str, str], own: Mapping[str, Any]) -> None:
    tied = ["mpi4py"] if own.get("packages", {}).get("mpi4py", {}).get("is_tied") else []
    for name in (*compiled, *tied):
        if name in present:
            raise Refusal(
                f"{own['path']} has its own {name} {present[name]}.",
                "That was compiled for another MPI and would win over the stack's. Your packages are never replaced.",
                f"Uninstall {name} there, and the stack brings one that fits.",
            )


def _check_wishes(wishes: Sequence[Wish], chosen: Mapping[str, str], present: Mapping[str, str]) -> None:
    """What can be told without a download. pip finds the requirements of the requirements."""
    held = {each: name for name in (*FRAMEWORKS, "torchvision", *_COMPILED) for each in DISTRIBUTIONS[name]}
    for wish in wishes:
        name, typed = held.get(wish.name, ""), wish.requirement
        version = chosen.get(name) or present.get(wish.name)
        if name and not version:
            variable = "frameworks" if name in FRAMEWORKS else "components"
            remedy = f"Take it out, and add {name.replace('torch_mpi', 'pytorch_mpi')} to rankzero_{variable}."
            raise Refusal(f"The requirement {typed} is for the stack to install.", "It must fit the rest.", remedy)
        if not version or (compatibility.admits(_public(wish), version) and not (typed.url or wish.from_source)):
            continue
        whose = "your environment's" if wish.name in present else "the stack's"
        settable = name in (*FRAMEWORKS, "torchvision") and wish.name not in present
        raise Refusal(
            f"The requirement {typed} would replace {whose} {titles.named(name or wish.name, version)}.",
            "What is compiled against it would stop working." if name else "Your packages are never replaced.",
            f"Take it out of rankzero_python_requirements{f', or set rankzero_{name}_version to fit' * settable}.",
        )


def _public(wish: Wish) -> str:
    """Without a build such as +cpu, which is for pip to compare with the wheel that is chosen."""
    return ",".join(str(each).partition("+")[0] for each in wish.requirement.specifier)


def _pytorch_build(version: str, own_index: str, arch: str, cuda: Cuda | None) -> tuple[str, str]:
    """The requirement, and the index that has it."""
    if cuda is None:
        return f"torch=={version}", own_index or catalog.CPU_WHEELS
    if "+" not in version and not own_index and arch == "x86_64" and cuda.build == catalog_cuda.builds(version)[0]:
        return f"torch==={version}", ""  # PyPI's; == would also admit a +cpu build from pip's other sources
    variant = f"cu{cuda.build.replace('.', '')}"
    return f"torch=={version.partition('+')[0]}+{variant}", own_index or f"{catalog.PYTORCH_INDEX}/{variant}"
