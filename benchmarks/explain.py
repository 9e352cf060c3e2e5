"""Time and peak memory of diagnosing large logs, beside a plain Python loop that looks for "error:" in each line.

    python -m benchmarks.explain [--log FILE]

The log is that of an unchanged Horovod beside PyTorch 2.13. If the file is missing, that build is run first, in a
temporary virtual environment. It needs g++, make, CMake and Python's headers, and takes several minutes to fail.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
CAUSE = "torch-cxx-standard"
PEAK = "; print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
DIAGNOSE = "import sys; from plugins.module_utils._logs.diagnosis import diagnose; print(diagnose(sys.argv[1]).cause)"
BASELINE = "import sys; print(any('error:' in line for line in open(sys.argv[1], errors='replace')))"


def fail_to_build(folder: Path, log: Path) -> None:
    venv.create(folder, with_pip=True)
    pip = [f"{folder}/bin/python", "-m", "pip", "install"]
    subprocess.run(
        [*pip, "--quiet", "torch==2.13.0", "numpy", "mpich", "wheel", "packaging", "setuptools<80"], check=True
    )
    variables = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "HOROVOD_WITH_PYTORCH": "1", "CCACHE_DISABLE": "1"}
    build = [*pip, "--verbose", "--no-deps", "--no-build-isolation", "--no-cache-dir", "horovod==0.28.1"]
    done = subprocess.run(
        build, env={**os.environ, **variables}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    log.parent.mkdir(exist_ok=True)
    log.write_bytes(done.stdout)


def write(path: Path, body: bytes, size: int, ending: bytes) -> None:
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(body[: size - file.tell()])
        file.write(ending)
        file.flush()
        os.fsync(file.fileno())  # or the kernel writes it out during the measurement


def measure(program: str, path: Path, expected: str, runs: int) -> str:
    """The median time and the highest peak, of a new interpreter from start to end."""
    seconds, peaks = [], []
    for __ in range(runs):
        began = time.perf_counter()
        answer, peak = subprocess.check_output([sys.executable, "-c", program + PEAK, path], cwd=CHECKOUT).split()
        seconds.append(time.perf_counter() - began)
        peaks.append(int(peak) * 1024 / 1e6)
        if answer.decode() != expected:
            sys.exit(f"Expected {expected}, not {answer.decode()}.")
    return f"{statistics.median(seconds):.2f} s, {max(peaks):.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path, default=CHECKOUT / ".lab/horovod-unchanged.log")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.log.exists():
            fail_to_build(folder / "environment", arguments.log)
        failure = arguments.log.read_bytes()
        error = b"\n" + next(line for line in failure.splitlines(keepends=True) if b"error: #error" in line)
        # The same text with every error made a warning, so that all of it must be read.
        warnings = failure.replace(b"error:", b"warning:")
        print("| Log | Size | Diagnosis | Baseline |\n|---|---|---|---|")
        for title, body, ending in (("As printed", failure, b""), ("Error last", warnings, error)):
            for size, separator in ((len(failure), b"\n"), (10 * len(failure), b"\n"), (len(failure), b" ")):
                path = folder / "build.log"
                write(path, body.replace(b"\n", separator), size, ending.replace(b"\n", separator))
                ours = measure(DIAGNOSE, path, CAUSE, arguments.runs)
                baseline = measure(BASELINE, path, "True", arguments.runs)
                shape = ", on one line" if separator == b" " else ""
                print(f"| {title}{shape} | {size / 1e6:.0f} MB | {ours} | {baseline} |", flush=True)


if __name__ == "__main__":
    main()
