"""A machine's GPUs, fast network and limits.

The proof sends this file to the hosts that it uses, so it imports nothing of the collection.
"""

from __future__ import annotations

import contextlib
import csv
import os
import resource
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

EFA, INFINIBAND, ROCE = "efa", "infiniband", "roce"
# A shell's words for this machine. Clones share their host name, and containers their kernel.
MACHINE = "$(uname -n)/$(cat /proc/sys/kernel/random/boot_id)/$(stat -Lc %i /proc/self/ns/net)"
_NVIDIA_WITHOUT_DISPLAY = ("0x10de", "0x030200")
# In a container, nvidia-smi lists no process of the others. The driver's own share of the memory is below this.
_IDLE_MEGABYTES = 1024
_RDMA_DEVICES = "/sys/class/infiniband"


def survey(paths: Sequence[str], variables: Sequence[str]) -> dict[str, Any]:
    """What a rank would find here, just now."""
    with socket.socket() as probe:
        probe.bind(("", 0))
        free_port = probe.getsockname()[1]
    return {
        "machine": subprocess.check_output(["/bin/sh", "-c", f'echo "{MACHINE}"'], text=True).strip(),
        "arch": os.uname().machine,
        "gpus": gpus(),
        "fabric": fabric(),
        "rdma_ports": rdma_ports(),
        "memlock": kibibytes(resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]),
        "missing": [path for path in paths if not os.path.exists(path)],
        "variables": {name: os.environ[name] for name in variables if name in os.environ},
        "free_port": free_port,
    }


def gpus() -> list[dict[str, str]]:
    """Those that this process may use. `holder` says who else is using one."""
    holders = {uuid: f"process {pid} ({name})" for uuid, pid, name in _ask("compute-apps", "gpu_uuid,pid,name")}
    rows = _ask("gpu", "index,uuid,name,compute_cap,driver_version,memory.used")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    found = []
    for index, uuid, name, architecture, driver, used in rows:
        # Where Slurm hides the other GPUs, it numbers the rest anew.
        if index in visible or uuid in visible or visible == [""] or len(visible) == len(rows):
            unseen = f"a process with {used} MiB" if used.isdigit() and int(used) > _IDLE_MEGABYTES else ""
            gpu = {"index": index, "name": name, "architecture": architecture, "driver": driver}
            found.append({**gpu, "holder": holders.get(uuid, unseen)})
    return found


def has_gpu_hardware() -> bool:
    cards = ((_text(card / "vendor"), _text(card / "class")) for card in Path("/sys/bus/pci/devices").glob("*"))
    return any(Path("/dev").glob("nvidia[0-9]*")) or _NVIDIA_WITHOUT_DISPLAY in cards


def rdma_ports(devices: str = _RDMA_DEVICES) -> list[dict[str, Any]]:
    """Each has a `name` as UCX writes it, such as mlx5_0:1."""
    found = []
    for port in sorted(Path(devices).glob("*/ports/*")):
        card = port.parent.parent
        kind = INFINIBAND if _text(port / "link_layer") == "InfiniBand" else ROCE
        if (card / "device/driver").resolve().name == EFA:
            kind = EFA
        found.append(
            {"name": f"{card.name}:{port.name}", "kind": kind, "is_up": _text(port / "state").endswith("ACTIVE")}
        )
    return found


def fabric(devices: str = _RDMA_DEVICES) -> str:
    """efa, infiniband or none. RoCE counts only if the user says so: many cards have it, and few networks."""
    return next((port["kind"] for port in rdma_ports(devices) if port["is_up"] and port["kind"] != ROCE), "none")


def kibibytes(limit: int) -> str:
    """As `ulimit -l` prints it."""
    return "unlimited" if limit == resource.RLIM_INFINITY else str(limit >> 10)


def _ask(subject: str, fields: str) -> list[list[str]]:
    command = ["nvidia-smi", f"--query-{subject}={fields}", "--format=csv,noheader,nounits"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        lines = subprocess.run(command, capture_output=True, text=True, timeout=40, check=True).stdout.splitlines()
        return [row for row in csv.reader(lines, skipinitialspace=True) if len(row) == fields.count(",") + 1]
    return []


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        return file.read_text().strip()
    return ""
