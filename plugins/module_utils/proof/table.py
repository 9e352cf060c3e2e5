"""The proofs, and which of them a stack gets."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Proof:
    title: str
    program: str  # allreduce, or a function of ranks.py
    needs: tuple[str, ...]  # keys of the receipt's versions
    library: str = "MPI"  # what carries the data
    device: str = "cpu"

    def slots(self, hostfile: Mapping[str, int], gpus: Mapping[str, Sequence[object]]) -> dict[str, int]:
        if self.device == "cuda":
            return {host: len(gpus[host]) for host in hostfile}
        if self.program == "allreduce":
            return dict(hostfile)
        # PyTorch in every slot of a large host would take tens of gigabytes, and prove no more.
        return dict.fromkeys(hostfile, 1 if len(hostfile) > 1 else 2)


_PROOFS = (
    Proof("C allreduce", "allreduce", ()),
    Proof("mpi4py allreduce", "mpi4py", ("python",)),
    Proof("Horovod training", "horovod", ("horovod", "pytorch")),
    Proof("Horovod training with TensorFlow", "horovod_tensorflow", ("horovod", "tensorflow")),
    Proof("Horovod training with MXNet", "horovod_mxnet", ("horovod", "mxnet")),
    Proof("DDP training over MPI", "ddp", ("torch_mpi",)),
    Proof("DDP training over PyTorch's own MPI backend", "ddp", ("pytorch_mpi",)),
    Proof("torchvision nms", "nms", ("torchvision",)),
    Proof("DDP training under torchrun", "torchrun", ("pytorch",), "Gloo"),
)
_ON_GPUS = {"horovod": "NCCL", "ddp": "MPI", "nms": "MPI", "torchrun": "NCCL"}


def chosen(versions: Collection[str], torchrun: bool | None) -> list[Proof]:
    """Unless the user has decided, torchrun is proven on GPUs only."""
    for_gpus = "cuda" in versions
    left_out = () if (for_gpus if torchrun is None else torchrun) else ("torchrun",)
    return [
        replace(proof, library=_ON_GPUS[proof.program], device="cuda")
        if for_gpus and proof.program in _ON_GPUS
        else proof
        for proof in _PROOFS
        if set(proof.needs) <= set(versions) and proof.program not in left_out
    ]
