"""What the training scripts share. Each is written as its library's manual has it, and knows nothing of MPI."""

import hashlib
import os
import socket

import torch


def model():
    """Ranks start apart, so equal weights show that they trained together."""
    torch.manual_seed(int.from_bytes(os.urandom(4), "big"))
    return torch.nn.Linear(8, 1)


def data():
    inputs = torch.randn(32, 8, generator=torch.Generator().manual_seed(0))
    return torch.utils.data.TensorDataset(inputs, inputs.sum(dim=1, keepdim=True))


def report(rank, size, trained, backend):
    weights = b"".join(each.detach().numpy().tobytes() for each in trained.parameters())
    words = ("TRAINED", rank, size, socket.gethostname(), backend, hashlib.sha256(weights).hexdigest()[:12])
    os.write(1, f"\n{' '.join(map(str, words))}\n".encode())
