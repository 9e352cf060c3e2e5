"""PyTorch's CUDA builds, and the GPUs that each CUDA release serves."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base.releases import numbers

# From this PyTorch release on -> the CUDA versions of its wheels. The first is PyPI's on x86_64.
_BUILDS = {
    (2, 2): ("12.1", "11.8"),
    (2, 4): ("12.1", "12.4", "11.8"),
    (2, 5): ("12.4", "12.1", "11.8"),
    (2, 6): ("12.4", "12.6", "11.8"),
    (2, 7): ("12.6", "12.8", "11.8"),
    (2, 8): ("12.8", "12.6", "12.9"),
    (2, 9): ("12.8", "13.0", "12.6"),
    (2, 11): ("13.0", "12.8", "12.6"),
    (2, 12): ("13.0", "12.6", "13.2"),
}


@dataclass(frozen=True)
class Cuda:
    build: str  # the CUDA version of PyTorch's wheel; empty without a stock wheel
    toolkit: str  # nvcc's; empty if none fits, and nothing is known to need one
    architectures: list[str]

    @property
    def major(self) -> str:
        return (self.build or self.toolkit).partition(".")[0]

    @property
    def nccl_wheel(self) -> str:
        return f"nvidia_nccl_cu{self.major}"

    @property
    def options(self) -> dict[str, str]:
        """For a package that nvcc compiles."""
        return {"cuda": self.toolkit, "gpu_architectures": " ".join(self.architectures)}


@dataclass(frozen=True)
class Toolkit:
    oldest_gpu: str
    newest_gpu: str
    lacks: tuple[str, ...] = ()  # between those

    def compiles_for(self, architecture: str) -> bool:
        is_between = numbers(self.oldest_gpu) <= numbers(architecture) <= numbers(self.newest_gpu)
        return is_between and architecture not in self.lacks


# From this release on.
_TOOLKITS = {
    (11, 0): Toolkit("5.0", "8.0"),
    (11, 4): Toolkit("5.0", "8.7"),
    (11, 8): Toolkit("5.0", "9.0"),
    (12, 8): Toolkit("5.0", "12.0", lacks=("10.3", "11.0")),
    (12, 9): Toolkit("5.0", "12.1", lacks=("11.0",)),
    (13, 0): Toolkit("7.5", "12.1"),
}


def builds(pytorch: str) -> tuple[str, ...]:
    return next((found for since, found in reversed(_BUILDS.items()) if numbers(pytorch)[:2] >= since), ())


def toolkit(version: str) -> Toolkit | None:
    return next((found for since, found in reversed(_TOOLKITS.items()) if numbers(version) >= since), None)


def wheel_runs_on(build: str, architecture: str, is_stock_on_arm: bool) -> bool:
    """From 12.8 on, the wheels leave out the GPUs before Turing, and those for Arm all before Ampere.

    Code for 12.0 also runs on 12.1.
    """
    if is_stock_on_arm and numbers(architecture) < (8, 0):
        return False
    found = toolkit(build)
    too_old = numbers(build) >= (12, 8) and numbers(architecture) < (7, 5)
    return found is not None and not too_old and numbers(architecture)[0] <= numbers(found.newest_gpu)[0]
