"""Which proofs a stack gets."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from .._model.proof import Proof

C_ALLREDUCE = Proof("C allreduce", "allreduce")
_MPI4PY = Proof("mpi4py allreduce", "mpi4py", ["python"])
_FOR_TORCHRUN = Proof(
    "DDP training as written for torchrun", "as_for_torchrun", ["pytorch", "launcher"], "Gloo", "NCCL"
)
_UNDER_TORCHRUN = Proof("DDP training under torchrun", "torchrun", ["pytorch"], "Gloo", "NCCL")


def chosen(
    of_components: Sequence[Proof], contents: Collection[str], torchrun: bool | None, keeps_to_ports: bool
) -> list[Proof]:
    """`contents` are the keys of a receipt's versions and folders. `torchrun` is the user's choice, if any."""
    for_gpus = "cuda" in contents
    candidates = [C_ALLREDUCE, _MPI4PY, *of_components]
    if for_gpus if torchrun is None else torchrun:
        candidates += [_FOR_TORCHRUN, _UNDER_TORCHRUN]
    elif not keeps_to_ports:  # Gloo takes any port, which a firewall may not let through
        candidates.append(_FOR_TORCHRUN)
    found = []
    for proof in candidates:
        if set(proof.needs) <= set(contents):
            is_on_gpus = for_gpus and proof.library_on_gpus
            found.append(replace(proof, library=proof.library_on_gpus, device="cuda") if is_on_gpus else proof)
    return found


def left_for_site(contents: Collection[str]) -> list[str]:
    """The titles of the proofs that a generation of release 0.2 lacks the means for."""
    return [_FOR_TORCHRUN.title] if "pytorch" in contents and "launcher" not in contents else []
