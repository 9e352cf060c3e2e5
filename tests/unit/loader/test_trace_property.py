"""Generated layouts: what the trace predicts against what the running program really maps."""

import collections
import os
import random
import re
import subprocess

import pytest

from plugins.module_utils._loader import trace

SONAMES = ["libp0.so.1", "libp1.so.1", "libp2.so.1"]
FOLDERS = ["a", "b", "c d"]
HWCAPS = ["", "", "", "glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v4", "glibc-hwcaps/unknown"]
PRINT_MAPS = """
#include <stdio.h>
int main() { FILE *maps = fopen("/proc/self/maps", "r"); for (int c; (c = getc(maps)) != EOF;) putchar(c); }
"""


class Layout:
    """Several copies of each soname, each with needs and a search path of its own, and one program."""

    def __init__(self, root, seed, parts):
        self.root, self.chance, self.parts = root, random.Random(seed), parts
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
        for number, soname in enumerate(SONAMES):
            for folder in self.chance.sample(FOLDERS, self.chance.randint(2, 3)):
                self.add_library(root / folder / self.chance.choice(HWCAPS) / soname, SONAMES[number + 1 :])
        self.program = root / "a" / "program"
        self.link(["gcc", parts / "main.o"], self.program, SONAMES[:1] + self.some(SONAMES[1:]))
        if self.chance.random() < 0.4:  # $ORIGIN is that of the file, not of the link
            (root / "elsewhere").symlink_to(self.program)
            self.program = root / "elsewhere"
        self.env = {"LD_LIBRARY_PATH": self.search_path(self.program.resolve())} if self.chance.random() < 0.6 else {}

    def add_library(self, path, candidates):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.link(["ld", "-shared", "-soname", path.name, self.parts / "empty.o"], path, self.some(candidates))
        if self.chance.random() < 0.3:  # $ORIGIN is that of the link, not of the file
            path.symlink_to(path.rename(self.root / f"{path.name}.{self.chance.getrandbits(32)}"))

    def link(self, command, output, needed):
        options = ["--no-as-needed"]
        if tags := self.chance.choice([None, "--enable-new-dtags", "--disable-new-dtags", "--disable-new-dtags"]):
            options += [tags, f"-rpath={self.search_path(output)}"]
        if command[0] == "gcc":
            options = [f"-Wl,{option}" for option in options]
        subprocess.run([*command, "-o", output, *options, *(self.parts / name for name in needed)], check=True)

    def search_path(self, holder):
        folders = [self.root / name for name in self.chance.sample(FOLDERS, self.chance.randint(1, 3))]
        forms = ["{whole}", "$ORIGIN/{relative}", "${{ORIGIN}}/{relative}/"]
        return ":".join(
            self.chance.choice(forms).format(whole=folder, relative=os.path.relpath(folder, holder.parent))
            for folder in folders
        )

    def some(self, names):
        return [name for name in names if self.chance.random() < 0.6]


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 500), marks=pytest.mark.long)], ids=str)
def test_the_trace_agrees_with_a_running_program(cc, tmp_path, seeds):
    cc("main.o", PRINT_MAPS, "-c")
    cc("empty.o", "", "-c")
    for soname in SONAMES:
        cc(soname, "", "-shared", "-nostdlib", f"-Wl,-soname,{soname}")
    seen = collections.Counter()
    for seed in seeds:
        layout = Layout(tmp_path / str(seed), seed, tmp_path)
        predicted = trace.libraries(str(layout.program), layout.env)
        done = subprocess.run([layout.program], env=layout.env, capture_output=True, text=True, check=False)
        if done.returncode:
            missing = re.search(r"shared libraries: (\S+): cannot open", done.stderr)[1]
            assert predicted[missing] is None, f"seed {seed}"
            seen["missing"] += 1
            continue
        mapped = set(re.findall(r" (/.*/lib[^/\n]*)$", done.stdout, re.MULTILINE))
        assert set(predicted.values()) == mapped, f"seed {seed}"
        assert all(os.path.basename(path).startswith(soname) for soname, path in predicted.items()), f"seed {seed}"
        seen["runs"] += 1
        seen["hwcaps"] += any("glibc-hwcaps" in path for path in mapped)
        seen["steered by the environment"] += predicted != trace.libraries(str(layout.program))
    assert min(seen["missing"], seen["runs"], seen["steered by the environment"]) >= 5, seen
    assert seen["hwcaps"] or trace.native_arch() != "x86_64"
