"""The proofs, and which of them a stack gets."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Proof:
    title: str
    program: str  # allreduce, or a function of ranks.py
    needs: tuple[str, ...]  # keys of the receipt's versions or folders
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
    Proof("DDP training as written for torchrun", "as_for_torchrun", ("pytorch", "launcher"), "Gloo"),
    Proof("DDP training under torchrun", "torchrun", ("pytorch",), "Gloo"),
)
_ON_GPUS = {"horovod": "NCCL", "ddp": "MPI", "nms": "MPI", "as_for_torchrun": "NCCL", "torchrun": "NCCL"}


def chosen(contents: Collection[str], torchrun: bool | None, keeps_to_ports: bool) -> list[Proof]:
    """`contents` are the keys of a receipt's versions and folders. `torchrun` is the user's choice, if any."""
    for_gpus = "cuda" in contents
    left_out = set()
    if not (for_gpus if torchrun is None else torchrun):
        left_out.add("torchrun")
        if keeps_to_ports:  # Gloo takes any port, which a firewall may not let through
            left_out.add("as_for_torchrun")
    found = []
    for proof in _PROOFS:
        if set(proof.needs) <= set(contents) and proof.program not in left_out:
            is_on_gpus = for_gpus and proof.program in _ON_GPUS
            found.append(replace(proof, library=_ON_GPUS[proof.program], device="cuda") if is_on_gpus else proof)
    return found


def left_for_site(contents: Collection[str]) -> list[str]:
    """The titles of the proofs that a generation of an earlier release lacks the means for."""
    possible = {proof.title for proof in chosen(contents, None, False)}
    return [proof.title for proof in chosen({*contents, "launcher"}, None, False) if proof.title not in possible]
