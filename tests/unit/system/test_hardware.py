"""On stand-ins for nvidia-smi and for the kernel's files about RDMA devices."""

import pytest

from plugins.module_utils._system import hardware
from tests.hosts import gpus


@pytest.fixture
def with_nvidia_smi(tmp_path, monkeypatch):
    def install(text):
        (tmp_path / "nvidia-smi").write_text(text)
        (tmp_path / "nvidia-smi").chmod(0o755)
        return [(gpu["architecture"], gpu["holder"]) for gpu in hardware.gpus()]

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return install


def test_gpus_and_who_holds_them(with_nvidia_smi, monkeypatch):
    assert hardware.gpus() == []
    assert with_nvidia_smi(gpus.script("A100", "H100", held=1)) == [("8.0", ""), ("9.0", "process 4242 (python)")]
    assert with_nvidia_smi(gpus.script("A100", used=30000)) == [("8.0", "a process with 30000 MiB")]
    assert with_nvidia_smi("#!/bin/sh\necho 'Failed to initialize NVML'; exit 18") == []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert with_nvidia_smi(gpus.script("A100", "H100", held=0)) == [("9.0", "")]


@pytest.mark.parametrize(
    ("driver", "link_layer", "state", "fabric"),
    [
        ("efa", "Unknown", "4: ACTIVE", "efa"),
        ("mlx5_core", "InfiniBand", "4: ACTIVE", "infiniband"),
        ("mlx5_core", "InfiniBand", "1: DOWN", "none"),
        ("mlx5_core", "Ethernet", "4: ACTIVE", "none"),
    ],
)
def test_the_fabric(tmp_path, driver, link_layer, state, fabric):
    port = tmp_path / "card/ports/1"
    port.mkdir(parents=True)
    (port / "state").write_text(f"{state}\n")
    (port / "link_layer").write_text(f"{link_layer}\n")
    (tmp_path / "card/device").mkdir()
    (tmp_path / "card/device/driver").symlink_to(f"../../drivers/{driver}")
    assert hardware.fabric(str(tmp_path)) == fabric
    kind = {"Unknown": "efa", "InfiniBand": "infiniband", "Ethernet": "roce"}[link_layer]
    assert hardware.rdma_ports(str(tmp_path)) == [{"name": "card:1", "kind": kind, "is_up": "ACTIVE" in state}]
