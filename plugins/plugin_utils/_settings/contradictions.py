"""Variables that are each in order, but cannot hold together."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import within
from .._versions.frameworks import builds_pytorch
from .settings import VARIABLES, Settings, wants_python

_FOR_MPICH_SOURCE = ("version", "sha256", "device", "libfabric", "ucx", "slurm", "cuda", "configure")
_FOR_PYTORCH_SOURCE = (
    *(f"pytorch_{name}" for name in ("source", "sha256", "editable", "system_libs", "build_variables")),
    *("pytorch_force_cuda_aware", "cudnn_include", "cudnn_lib"),
)
# What PyTorch's build gets from the stack, and which variable decides it.
_DECIDED = {
    **dict.fromkeys(("USE_MPI", "USE_C10D_MPI", "USE_DISTRIBUTED", "MPI_HOME"), "mpi"),
    "USE_CUDA": "accelerator",
    "CUDA_HOME": "cuda_home",
    "TORCH_CUDA_ARCH_LIST": "gpu_architectures",
    "USE_SYSTEM_LIBS": "pytorch_system_libs",
    "MAX_JOBS": "build_jobs",
    "PYTORCH_BUILD_VERSION": "pytorch_version",
}
Contradiction = tuple[str, str, str]


def check(settings: Settings) -> None:
    """Variables of an MPI that is not chosen are no contradiction: one inventory can switch with rankzero_mpi alone."""
    for subject in (_of_mpi, _of_components, _of_conda, _of_pytorch_source, _of_cluster, _of_the_lock):
        for problem, cause, remedy in subject(settings):
            raise Refusal(problem, cause, remedy)


def _of_mpi(settings: Settings) -> Iterator[Contradiction]:
    mpi, prefix = settings["mpi"], settings["mpi_prefix"]
    if mpi == "existing" and not prefix:
        remedy = "Set rankzero_mpi_prefix, for example to /opt/amazon/openmpi."
        yield "rankzero_mpi is existing, but which one?", "rankzero_mpi_prefix is not set.", remedy
    if mpi != "mpich" and prefix and within(prefix, settings["prefix"]):
        yield "rankzero_mpi_prefix lies in the stack's own folder.", "restore takes that away.", "Name another MPI."
    if mpi == "hpcx":
        named = [f"rankzero_{name}" for name in ("mpi_prefix", "hpcx_source", "hpcx_version") if settings[name]]
        if named[1:]:
            yield f"{' and '.join(named)} are set together.", "Each names an HPC-X of its own.", "Keep one of them."
    if mpi != "mpich":
        return
    changed = [name for name in _FOR_MPICH_SOURCE if settings[f"mpich_{name}"] != VARIABLES[f"mpich_{name}"].default]
    if changed and settings["mpich_source"] != "source":
        cause = f"rankzero_mpich_source is {settings['mpich_source']}, which is compiled already."
        yield f"rankzero_mpich_{changed[0]} would have no effect.", cause, "Set rankzero_mpich_source to source."
    for name, device in (("libfabric", "ch4:ofi"), ("ucx", "ch4:ucx"), ("cuda", "ch4")):
        if settings[f"mpich_{name}"] and not settings["mpich_device"].startswith(device):
            cause = f"rankzero_mpich_device is {settings['mpich_device']}."
            yield f"rankzero_mpich_{name} needs the device {device}.", cause, "Change one of the two."
    yield from _of_flags("mpich_configure", settings["mpich_configure"])
    if settings["mpich_cuda"] and settings["accelerator"] == "cpu":
        yield "rankzero_mpich_cuda is on.", "rankzero_accelerator is cpu.", "Change one of the two."


def _of_components(settings: Settings) -> Iterator[Contradiction]:
    components, frameworks, own = settings["components"], settings["frameworks"], settings["python_env"]
    for name in sorted({"pytorch_mpi", "torchvision"} & set(components) if "pytorch" not in frameworks else ()):
        remedy = f"Add pytorch to it, or take {name} out of rankzero_components."
        yield f"{name} needs PyTorch.", f"rankzero_frameworks is {frameworks}.", remedy
    if "horovod" in components and not frameworks:
        yield "Horovod needs a framework.", "rankzero_frameworks is empty.", "Add pytorch, tensorflow or mxnet to it."
    if own and settings["python_version"] and wants_python(settings):
        cause = f"{own}, which rankzero_python_env names, has its own Python."
        yield "rankzero_python_version would have no effect.", cause, "Unset one of the two."
    if own and within(own, settings["prefix"]):
        yield "rankzero_python_env lies in the stack's own folder.", "restore takes that away.", "Name another."
    if "protobuf" in components and settings["protobuf_prefix"] and settings["conflicts"] == "shadow":
        cause = "The copy that is there would stay, mixed with ours."
        remedy = "Unset it, or use the defaults of rankzero_conflicts and rankzero_activation."
        yield f"protobuf cannot go to {settings['protobuf_prefix']} without a purge.", cause, remedy


def _of_conda(settings: Settings) -> Iterator[Contradiction]:
    if settings["conda_env"] and settings["python_env"]:
        cause = "Each names the environment."
        yield "rankzero_conda_env and rankzero_python_env are set together.", cause, "Keep one of them."
    if settings["conda_env"] and not wants_python(settings):
        remedy = "Unset it, or add python_env to rankzero_components."
        yield "rankzero_conda_env would have no effect.", "No component needs Python.", remedy


def _of_pytorch_source(settings: Settings) -> Iterator[Contradiction]:
    if "pytorch_mpi" not in settings["components"]:
        return
    named, source = [name for name in _FOR_PYTORCH_SOURCE if settings[name]], settings["pytorch_source"]
    if named and not builds_pytorch(settings):
        remedy = "Set rankzero_pytorch_mpi_method to source."
        yield f"rankzero_{named[0]} would have no effect.", "PyTorch comes as a stock wheel.", remedy
    for name in sorted(_DECIDED.keys() & settings["pytorch_build_variables"]):
        remedy = f"Take it out. It follows from rankzero_{_DECIDED[name]}."
        yield f"rankzero_pytorch_build_variables has {name}.", "The stack sets that itself.", remedy
    yield from _of_flags("pytorch_build_variables", " ".join(settings["pytorch_build_variables"].values()))
    if re.match(r"\w+://", source) and not settings["pytorch_sha256"]:
        yield f"{source} has no known checksum.", "It is downloaded.", "Set rankzero_pytorch_sha256."
    if bool(settings["cudnn_include"]) != bool(settings["cudnn_lib"]):
        yield "Only half of cuDNN is named.", "The build needs rankzero_cudnn_include and _lib.", "Set both."
    for name in ("pytorch_source", "pytorch_force_cuda_aware", "lock") if settings["pytorch_editable"] else ():
        if settings[name]:
            cause = "An editable tree is built as it lies on the host, and is yours to change."
            yield f"rankzero_{name} does not go with rankzero_pytorch_editable.", cause, "Unset one of the two."


def _of_flags(name: str, flags: str) -> Iterator[Contradiction]:
    if re.search(r"-m(arch|cpu)=native", flags):
        cause = "One host compiles for all, and another may lack its instructions."
        yield f"rankzero_{name} asks for the builder's own CPU.", cause, "Name a level, such as x86-64-v3."


def _of_cluster(settings: Settings) -> Iterator[Contradiction]:
    activation = settings["activation"]
    if activation != "system" and settings["conflicts"] == "purge":
        cause = f"A purge affects every user, and rankzero_activation is {activation}."
        yield "Nothing may be purged here.", cause, "Set rankzero_conflicts to shadow, or activation to system."
    if settings["launcher"] == "slurm" and activation == "system":
        cause = "It would change the login node, and none of the compute nodes."
        yield "With Slurm, rankzero_activation cannot be system.", cause, "Use module or user."
    if settings["launcher"] == "slurm" and settings["manage_ssh"]:
        yield "With Slurm, rankzero_manage_ssh cannot be on.", "srun starts the ranks.", "Unset it."
    if settings["rotate_keys"] and not settings["manage_ssh"]:
        yield "There is no key to rotate.", "rankzero_manage_ssh is off.", "Unset rankzero_rotate_keys."
    if not settings["join"] and not settings["switch"]:
        yield "rankzero_join and rankzero_switch are both off.", "Only a cluster tries an upgrade.", "Unset one."


def _of_the_lock(settings: Settings) -> Iterator[Contradiction]:
    for name in ("write_lock", "offline"):
        if settings[name] and not settings["lock"]:
            yield f"rankzero_{name} needs a lock file.", "rankzero_lock is not set.", "Set it, such as to stack.lock."
    if settings["write_lock"] and settings["offline"]:
        cause = "The distribution's packages have to be downloaded for it."
        yield "A lock cannot be written offline.", cause, "Write it with one host that reaches its package archive."
