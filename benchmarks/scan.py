"""Times the conflict scan on a host with 500,000 files, beside `find`: python -m benchmarks.scan

The host is the lab's polluted image with generated conda environments. Their records and Python files are made up;
their libraries, programs, protobuf and Open MPI are Debian's, hard-linked as conda does it.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

SIZES = (9, 90)  # environments
RUNS = 3
CONDA_PACKAGES, PIP_PACKAGES, FILES_EACH = 50, 25, 60
DATA_FILES = 50_000

_CONDA = Path("/opt/conda")
_TEMPLATE = Path("/srv/template")
_SITE = "lib/python3.11/site-packages"
_SCAN = """
import json
from plugins.module_utils._scan.copies import find_copies
scan = find_copies("trainer", "/opt/rankzero").to_dict()
json.dumps(scan)
print(len(scan["copies"]))
"""
_COMMANDS = {
    "scan": [sys.executable, "-B", "-c", _SCAN],
    "find": ["sh", "-c", "find / -xdev -name 'libmpi*' -o -name 'libproto*' | wc -l"],
}


def main() -> None:
    from lab import engine, images  # the container runs this file too, and has no lab
    from lab.fleet import Fleet

    mounts = [f"--volume={engine.CHECKOUT}/{name}:/mnt/code/{name}:ro" for name in ("plugins", "benchmarks")]
    fleet = Fleet("benchmark-scan").up([images.polluted()], options=mounts)
    try:
        print(fleet.root("node1", "cd /mnt/code; python3 -B benchmarks/scan.py inside"))
    finally:
        fleet.down()


def inside() -> None:
    make_template()
    for number in range(DATA_FILES):
        _write(Path(f"/home/trainer/data/class{number % 100}/{number}.jpg"), "pixels")
    print("| Environments | Files | Command | Found | Wall, s | CPU, s | Peak memory, MB |\n" + "|---" * 7 + "|")
    for size in SIZES:
        grow(size)
        files = int(subprocess.check_output("find / -xdev ! -type d | wc -l", shell=True))
        for name, command in _COMMANDS.items():
            found, wall, cpu, memory = map(statistics.median, zip(*(measure(command) for __ in range(RUNS))))
            print(f"| {size} | {files:,} | {name} | {found} | {wall:.2f} | {cpu:.2f} | {memory:.0f} |")


def measure(command: list[str]) -> tuple[int, float, float, float]:
    """What it printed, its wall and CPU seconds, and the megabytes of its largest process."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        __, __, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        found = int(process.communicate()[0])
    return found, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def grow(size: int) -> None:
    for number in range(size):
        if not (environment := _CONDA / f"envs/env{number}").exists():
            environment.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(["cp", "--archive", "--link", _TEMPLATE, environment], check=True)


def make_template() -> None:
    """An environment in which Open MPI is unused, and one package and one wheel need protobuf."""
    system = Path(f"/usr/lib/{os.uname().machine}-linux-gnu")
    protobuf = [*system.glob("libproto*.so*"), Path("/usr/bin/protoc")]
    open_mpi = [*system.glob("libmpi.so.*"), *system.glob("libopen-*.so.*"), Path("/usr/bin/orterun")]
    others = sorted(path for path in system.glob("lib*.so.*") if not path.name.startswith(("libproto", "libmpi")))
    libraries = [path for path in others if not path.is_symlink() and path not in open_mpi][:150]
    programs = [path for path in sorted(Path("/usr/bin").glob("[a-l]*")) if not path.is_symlink()][:50]
    _record("libprotobuf", _install(protobuf), [])
    _record("openmpi", _install(open_mpi), [])
    _record("binaries", _install(libraries + programs), ["libprotobuf >=3"])
    for number in range(CONDA_PACKAGES):
        _record(f"package{number}", [f"{_SITE}/{file}" for file in _sources(f"package{number}")], ["binaries"])
    for number in range(PIP_PACKAGES):
        name = f"wheel{number}"
        extension = f"{name}/_core.so"
        files = [*_sources(name), extension]
        shutil.copy(libraries[number] if number else next(system.glob("libprotoc.so.*")), _TEMPLATE / _SITE / extension)
        info = _TEMPLATE / _SITE / f"{name}-1.0.dist-info"
        _write(info / "RECORD", "".join(f"{file},sha256={'0' * 43},1\n" for file in files))
        _write(info / "METADATA", f"Name: {name}\nRequires-Dist: wheel0\n\n")
        _write(info / "INSTALLER", "pip\n")


def _install(paths: list[Path]) -> list[str]:
    files = [f"{'bin' if path.parent.name == 'bin' else 'lib'}/{path.name}" for path in paths]
    for path, file in zip(paths, files):
        (_TEMPLATE / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, _TEMPLATE / file, follow_symlinks=False)
    return files


def _sources(name: str) -> list[str]:
    files = [f"{name}/part{number % 4}/module{number}.py" for number in range(FILES_EACH)]
    for file in files:
        _write(_TEMPLATE / _SITE / file, "")
    return files


def _record(name: str, files: list[str], depends: list[str]) -> None:
    paths = [
        {"_path": file, "path_type": "hardlink", "sha256": "0" * 64, "sha256_in_prefix": "0" * 64} for file in files
    ]
    record = {"depends": depends, "files": files, "name": name, "paths_data": {"paths": paths}}
    _write(_TEMPLATE / f"conda-meta/{name}-1.0-0.json", json.dumps(record, indent=2))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    inside() if sys.argv[1:] == ["inside"] else main()
