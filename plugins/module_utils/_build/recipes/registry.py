"""Every recipe, by name. Ansible sends a host only the files that are imported by name, so each is listed here."""

from __future__ import annotations

from . import (
    adopted,
    cpython,
    horovod,
    mpich,
    openmpi,
    proof,
    protobuf,
    pytorch,
    requirement,
    toolchain,
    torch_mpi,
    torchvision,
)

RECIPES = {
    **adopted.RECIPES,
    **cpython.RECIPES,
    **horovod.RECIPES,
    **mpich.RECIPES,
    **openmpi.RECIPES,
    **proof.RECIPES,
    **protobuf.RECIPES,
    **pytorch.RECIPES,
    **requirement.RECIPES,
    **toolchain.RECIPES,
    **torch_mpi.RECIPES,
    **torchvision.RECIPES,
}
