"""The toolchain, with real compilers, ccache and linkers. nvcc is this machine's, if it has one."""

import os
from pathlib import Path

import pytest

from tests.hosts import software
from tests.hosts.support import changes, situation, variables

pytestmark = pytest.mark.long
SITE = ("rankzero.stack.site", "--skip-tags=proof", *situation("fast-rebuilds"))
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).resolve()
HAS_NVCC = (TOOLKIT / "bin/nvcc").exists()
TWO_CHECKOUTS = """set -e; ccache --zero-stats >/dev/null
for checkout in one two; do
    mkdir -p $checkout; cd $checkout; echo '{code}' > {file}; {compiler} -g -c $PWD/{file} -o out.o; cd ..
done
ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ {{ hits += $2 }} END {{ print hits }}'
"""
LINK = "echo 'int main() {}' > m.c && cc m.c -o m && ./m && readelf -p .comment m"


@pytest.fixture(scope="module")
def fleet(fleet_of):
    started = fleet_of([software.builder()], options=["--volume", f"{TOOLKIT}:/usr/local/cuda:ro"] * HAS_NVCC)
    assert changes(started.playbook(*SITE)) > 0
    return started


@pytest.mark.parametrize(
    ("compiler", "file", "code"),
    [
        *((name, f"{name}.c", f"int f() {{ return {len(name)}; }}") for name in ("cc", "gcc", "c++", "g++")),
        pytest.param(
            "nvcc",
            "k.cu",
            "__global__ void f(int *n) { *n = 1; }",
            marks=pytest.mark.skipif(not HAS_NVCC, reason="this needs a CUDA toolkit in CUDA_HOME"),
        ),
    ],
)
def test_a_second_checkout_hits_the_first_ones_result(fleet, compiler, file, code):
    done = fleet.ssh("node1", TWO_CHECKOUTS.format(compiler=compiler, file=file, code=code))
    assert done.stdout == "1\n", done


@pytest.mark.parametrize(
    ("linker", "signs"), [("lld", [True, False]), ("mold", [False, True]), ("default", [False] * 2)]
)
def test_the_linker(fleet, linker, signs):
    changes(fleet.playbook(*SITE, *variables(linker=linker)))
    comment = fleet.ssh("node1", LINK).stdout
    assert "GCC" in comment
    assert ["LLD" in comment, "mold" in comment] == signs


def test_other_users_keep_their_compilers_and_a_second_run_changes_nothing(fleet):
    assert fleet.root("node1", "bash -lc 'command -v gcc'") == "/usr/bin/gcc"
    changes(fleet.playbook(*SITE))
    assert changes(fleet.playbook(*SITE)) == 0


def test_the_stacks_own_builds_take_its_linker(fleet_of, tmp_path):
    fresh = fleet_of([software.builder()], variables={"rankzero_store": str(tmp_path)})
    assert changes(fresh.playbook(*SITE)) > 0
    assert "LLD" in fresh.root("node1", "readelf -p .comment /opt/rankzero/current/proof/allreduce")
