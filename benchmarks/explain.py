"""Time and peak memory of diagnosing large logs, beside a plain Python loop that looks for "error:" in each line.

    python -m benchmarks.explain [--log FILE]

Without --log, the log is a stand-in for that of an unchanged Horovod beside PyTorch 2.13: g++'s output for one file
that includes torch/extension.h as C++14, repeated to 39 MB. That needs g++, Python's headers, and pip.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
SIZE = 39_000_000
CAUSE = "torch-cxx-standard"
PEAK = "; print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
DIAGNOSE = "import sys; from plugins.module_utils.logs.diagnosis import diagnose; print(diagnose(sys.argv[1]).cause)"
BASELINE = "import sys; print(any('error:' in line for line in open(sys.argv[1], errors='replace')))"


def compile_failure(folder: Path) -> bytes:
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "torch==2.13.0"]
    subprocess.run(download, cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("torch-*.whl"))) as wheel:
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith("torch/include/")])
    (folder / "extension.cc").write_text("#include <torch/extension.h>\n")
    includes = ("torch/include", "torch/include/torch/csrc/api/include", sysconfig.get_path("include"))
    command = ["g++", "-std=c++14", "-Wall", "-fsyntax-only", "-fmax-errors=1000", "extension.cc"]
    command += [f"-I{include}" for include in includes]
    return subprocess.run(command, cwd=folder, capture_output=True, check=False).stderr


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
    for _ in range(runs):
        began = time.perf_counter()
        answer, peak = subprocess.check_output([sys.executable, "-c", program + PEAK, path], cwd=CHECKOUT).split()
        seconds.append(time.perf_counter() - began)
        peaks.append(int(peak) * 1024 / 1e6)
        if answer.decode() != expected:
            sys.exit(f"Expected {expected}, not {answer.decode()}.")
    return f"{statistics.median(seconds):.2f} s, {max(peaks):.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path, help=f"a log whose cause is {CAUSE}")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        failure = arguments.log.read_bytes() if arguments.log else compile_failure(folder)
        error = b"\n" + next(line for line in failure.splitlines(keepends=True) if b"error: #error" in line)
        # The same text with every error made a warning, so that all of it must be read.
        warnings = failure.replace(b"error:", b"warning:")
        print(f"The compiler's output is {len(failure) / 1e6:.1f} MB.\n")
        print("| Log | Size | Diagnosis | Baseline |\n|---|---|---|---|")
        for title, body, ending in (("Error early", failure, b""), ("Error last", warnings, error)):
            for size, separator in ((SIZE, b"\n"), (10 * SIZE, b"\n"), (SIZE, b" ")):
                path = folder / "build.log"
                write(path, body.replace(b"\n", separator), size, ending.replace(b"\n", separator))
                ours = measure(DIAGNOSE, path, CAUSE, arguments.runs)
                baseline = measure(BASELINE, path, "True", arguments.runs)
                shape = ", on one line" if separator == b" " else ""
                print(f"| {title}{shape} | {size / 1e6:.0f} MB | {ours} | {baseline} |", flush=True)


if __name__ == "__main__":
    main()
