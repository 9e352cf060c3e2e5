"""Allreduce and a DDP step: torch_mpi beside Gloo, PyTorch's own MPI backend and plain C.

All four run in one Debian 13 container, whose python3-torch has the MPI backend, on the same Open MPI.
From the root of the checkout: python -m benchmarks.torch_mpi.run
"""

from __future__ import annotations

import argparse
import json
import statistics
from pathlib import Path

from lab import backend, engine, images

SIZES = [4, 64, 1 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20, 64 << 20]
BUILDS = engine.STATE / "torch_mpi" / "benchmark"
SETUP = """
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install -y --no-install-recommends python3-torch libtorch-dev libopenblas0-pthread python3-dev python3-pip \
    python3-setuptools python3-wheel python3-numpy pybind11-dev g++ libopenmpi-dev openmpi-bin
apt-get clean
"""
# A contender's command, and its share of the calls: Gloo takes too long for all of them.
CONTENDERS = {
    "torch_mpi": ("env PYTHONPATH={site} python3 /here/ranks.py mpi", 1.0),
    "PyTorch's MPI": ("python3 /here/ranks.py mpi", 1.0),
    "Gloo": ("python3 /here/ranks.py gloo", 0.05),
    "C": ("/tmp/allreduce", 1.0),
}
TRANSPORTS = {"shm": "self,sm", "tcp": "self,tcp --mca btl_tcp_if_include lo"}

Seconds = dict[str, float]


class Container:
    def __enter__(self) -> Container:
        image = images.derived("torch", images.base("trixie"), SETUP)
        BUILDS.mkdir(parents=True, exist_ok=True)
        mounts = [f"{Path(__file__).parent}:/here:ro", f"{BUILDS}:/builds"]
        options = ["--label", engine.LABEL, "--network=none", "--shm-size=1g", *(f"--volume={m}" for m in mounts)]
        self._id = engine.run("run", "--detach", *options, image, "sleep", "infinity")
        return self

    def __exit__(self, *__: object) -> None:
        engine.run("kill", self._id)
        engine.run("rm", "--force", self._id)

    def sh(self, script: str) -> str:
        return engine.run("exec", self._id, "sh", "-ec", script)


def build(container: Container) -> str:
    """Returns the folder that the package is installed in. It is kept for as long as the source stays the same."""
    container.sh("mpicc -O2 /here/allreduce.c -o /tmp/allreduce")
    site = f"/builds/{backend.pack(BUILDS).stem}"
    container.sh(f"[ -d {site} ] || pip install --no-deps --no-build-isolation --no-index --target {site} {site}.tar")
    return site


def measure(container: Container, command: str, share: float, ranks: int, transport: str) -> Seconds:
    sizes = " ".join(f"{size}:{max(2, int(share * min(1000, (64 << 20) // size)))}" for size in SIZES)
    launcher = f"mpiexec --allow-run-as-root --oversubscribe -n {ranks} --mca pml ob1 --mca btl {TRANSPORTS[transport]}"
    output = container.sh(f"OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo timeout 300 {launcher} {command} {sizes}")
    return dict(json.loads(output.splitlines()[-1]))


def label(key: str) -> str:
    if key == "ddp":
        return "DDP step"
    scale, unit = next(pair for pair in ((1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")) if int(key) >= pair[0])
    return f"{int(key) // scale} {unit}"


def cell(runs: list[Seconds], key: str) -> str:
    if key not in runs[0]:
        return ""
    micros = [run[key] * 1e6 for run in runs]
    digits = 1 if statistics.median(micros) < 100 else 0
    return f"{statistics.median(micros):,.{digits}f} ({min(micros):,.{digits}f} to {max(micros):,.{digits}f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--transport", choices=TRANSPORTS, default="shm")
    options = parser.parse_args()
    results: dict[str, list[Seconds]] = {name: [] for name in CONTENDERS}
    with Container() as container:
        site = build(container)
        for __ in range(options.runs):
            for name, (command, share) in CONTENDERS.items():
                run = measure(container, command.format(site=site), share, options.ranks, options.transport)
                results[name].append(run)
    print(f"Microseconds: the median of {options.runs} runs, and their range\n")
    print(f"| | {' | '.join(results)} |\n|---|{'---:|' * len(results)}")
    for key in results["torch_mpi"][0]:
        print(f"| {label(key)} | {' | '.join(cell(runs, key) for runs in results.values())} |")


if __name__ == "__main__":
    main()
