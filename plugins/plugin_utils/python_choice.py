"""Which Python, and which wheels, a platform needs for the chosen components."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host.platforms import Distribution
from . import catalog, catalog_cuda, pip
from .cuda_choice import Cuda
from .settings import Settings
from .wheels import Request

# setuptools 80 lacks parts that Horovod and torchvision use; the last five are Horovod's.
_ALWAYS = ("mpi4py", "pip", "wheel", "setuptools<80", "cffi", "cloudpickle", "packaging", "psutil", "pyyaml")


@dataclass(frozen=True)
class Python:
    series: str
    source: catalog.Source | None  # None: the distribution's package


def pytorch_version(settings: Settings) -> str:
    version, plus, variant = str(settings["pytorch_version"]).partition("+")
    return f"{version}{'.0' * (version.count('.') == 1)}{plus}{variant}"


def choose(settings: Settings, distribution: Distribution) -> Python:
    pytorch, asked = pytorch_version(settings), settings["python_version"]
    fitting = catalog.pythons_for(pytorch)
    if not fitting:
        cause = "The oldest that the collection knows is 1.13."
        raise Refusal(f"PyTorch {pytorch} is too old.", cause, "Raise rankzero_pytorch_version.")
    if "pytorch_mpi" in settings["components"] and catalog.numbers(pytorch) < catalog.OLDEST_FOR_TORCH_MPI:
        remedy = "Raise rankzero_pytorch_version, or take pytorch_mpi out of rankzero_components."
        raise Refusal(f"pytorch_mpi cannot serve PyTorch {pytorch}.", "The backend needs 2.5 or later.", remedy)
    if asked and catalog.series(asked) not in fitting:
        cause = f"That PyTorch has wheels for Python {fitting[0]} to {fitting[-1]}."
        remedy = "Set rankzero_python_version to one of those, or leave it unset."
        raise Refusal(f"Python {asked} does not fit PyTorch {pytorch}.", cause, remedy)
    packaged = [series for series in distribution.pythons if series in fitting]
    version = asked or next(iter(packaged), fitting[-1])
    source = None if version in packaged else catalog.cpython(version, settings["python_sha256"])
    return Python(catalog.series(version), source)


def request(settings: Settings, platform: Mapping[str, Any], python: Python, cuda: Cuda | None) -> Request:
    pytorch = pytorch_version(settings)
    release = catalog.numbers(pytorch)[:2]
    torch, index = _pytorch_build(pytorch, settings["pytorch_index_url"], platform["arch"], cuda)
    requirements = [torch, "numpy<2" if release <= (2, 2) else "numpy", *_ALWAYS]
    requirements += ["setuptools<70"] if release <= (2, 1) else []  # their build helper imports what 70 dropped
    torchvision = ""
    if "torchvision" in settings["components"]:
        torchvision = settings["torchvision_version"] or catalog.torchvision_for(pytorch)
        torchvision += ".0" * (torchvision.count(".") == 1)
        requirements.append("pillow")
    return Request(pip.Target(platform["arch"], platform["glibc"], python.series), requirements, index, torchvision)


def _pytorch_build(version: str, own_index: str, arch: str, cuda: Cuda | None) -> tuple[str, str]:
    """The requirement, and the index that has it."""
    if cuda is None:
        return f"torch=={version}", own_index or catalog.CPU_WHEELS
    if "+" not in version and not own_index and arch == "x86_64" and cuda.build == catalog_cuda.builds(version)[0]:
        return f"torch==={version}", ""  # PyPI's; == would also admit a +cpu build from pip's other sources
    variant = f"cu{cuda.build.replace('.', '')}"
    return f"torch=={version.partition('+')[0]}+{variant}", own_index or f"{catalog.PYTORCH_INDEX}/{variant}"
