"""The role around PyTorch's build, with real compilers, MPI, git and conda, on a stand-in for its tree."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import engine, images
from lab.fleet import ansible_environment
from tests.hosts import gpus, manifest, software
from tests.hosts.pytorch import miniature
from tests.hosts.support import changes, failure, situation, steps, variables

pytestmark = pytest.mark.long

SITE = ("rankzero.stack.site", "--skip-tags=proof")
HOME = f"/home/{images.USER}"
# A stand-in for the driver. Unless READABLE, it keeps the CPU out of its memory, as a GPU does.
DRIVER = """
#include <string.h>
#include <sys/mman.h>
static int copy(void *to, void *from, void *device, size_t size) {
  mprotect(device, size, PROT_READ | PROT_WRITE);
  memcpy(to, from, size);
  return READABLE ? 0 : mprotect(device, size, PROT_NONE);
}
int cuInit() { return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuCtxSynchronize() { return 0; }
int cuMemAlloc_v2(void **at, size_t size) { return !(*at = mmap(0, size, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { return copy(to, from, to, size); }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { return copy(to, from, from, size); }
"""


@pytest.fixture
def start(fleet_of, tmp_path, monkeypatch):
    """With a store of its own, so that every build happens."""
    for name, value in miniature.LOCAL_SUBMODULES.items():
        monkeypatch.setenv(name, value)

    def started(hosts=1, options=(), image=None, **chosen):
        own = {"components": ["pytorch_mpi"], "pytorch_mpi_method": "source", "store": tmp_path / "store", **chosen}
        named = json.loads(variables(**own)[1])
        return fleet_of([image or software.builder()] * hosts, options=options, variables=named)

    return started


def about(fleet, host="node1"):
    done = fleet.ssh(host, "python -c 'import json, torch, tqdm; print(json.dumps(torch.about()))'")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def succeeded(done):
    assert changes(done) > 0
    return done.stdout


def test_a_git_ref_is_built_once_and_a_local_edit_is_built_anew(start, tmp_path):
    tree = miniature.checkout(tmp_path, "2.6.1")
    fleet = start(2, pytorch_source=f"git+{tree.as_uri()}@v2.6.1", pytorch_build_variables={"USE_GLOO": False})
    output = succeeded(fleet.playbook(*SITE))
    assert "PyTorch 2.6.1" in output
    assert len(re.findall("pytorch: built in", output)) == 1
    assert about(fleet, "node2").items() >= {"word": "committed", "mpi": "5.0.2", "USE_GLOO": "0"}.items()
    assert changes(fleet.playbook(*SITE)) == 0

    miniature.write(tree, {"third_party/words/word.h": '#define WORD "edited"\n'})
    assert steps(succeeded(fleet.playbook(*SITE, *variables(pytorch_source=tree))), "build") == ["pytorch"]
    assert about(fleet, "node2")["word"] == "edited"


def test_with_a_lock_a_new_host_needs_no_source(start, tmp_path):
    tree, lock = miniature.checkout(tmp_path), tmp_path / "stack.lock"
    succeeded(start(pytorch_source=tree, lock=lock, write_lock=True).playbook(*SITE))
    shutil.rmtree(tree)
    fleet = start(lock=lock)
    assert steps(succeeded(fleet.playbook(*SITE)), "build") == []
    assert about(fleet)["word"] == "committed"


def test_without_mpi_it_stops_before_it_compiles(start, tmp_path):
    fleet = start(pytorch_source=miniature.checkout(tmp_path))
    hidden = variables(pytorch_build_variables="CMAKE_DISABLE_FIND_PACKAGE_MPI=ON")
    assert "PyTorch would be built without MPI" in failure(fleet.playbook(*SITE, *hidden), "node1")
    assert "Building CXX" not in next(tmp_path.glob("store/logs/pytorch-*")).read_text()


def test_it_outlives_its_connection_and_resumes_through_ccache_after_a_reboot(start, tmp_path):
    archive = shutil.make_archive(tmp_path / "pytorch-v2.6.0", "gztar", miniature.checkout(tmp_path))
    fleet = start(options=["--memory=5g"], pytorch_source=archive)
    fleet.root("node1", f"touch {miniature.HOLD}")
    command = ["ansible-playbook", "-i", fleet.inventory, *SITE]
    waits = f"rm -f {miniature.WAITING}; timeout {{}} sh -c 'until [ -e {miniature.WAITING} ]; do sleep 1; done'"
    with subprocess.Popen(command, env=ansible_environment(), stdin=subprocess.DEVNULL) as run:
        fleet.root("node1", waits.format(900))
        fleet.root("node1", f"kill $(grep -las '^sshd: {images.USER}' /proc/[0-9]*/cmdline | cut -d/ -f3)")
        assert run.wait(120) != 0
    fleet.root("node1", waits.format(10))

    engine.run("restart", "--time=0", fleet.container("node1"))
    fleet.root("node1", f"rm -f {miniature.HOLD}; sleep 3")
    assert re.search(r"pytorch: built in .* ccache hits \d+% \([1-9]", succeeded(fleet.playbook(*SITE)))
    assert about(fleet)["MAX_JOBS"] == "1"  # 5 GiB are too little for two


def test_a_developers_tree_is_editable_with_the_toolchain(start, tmp_path):
    tree = f"{HOME}/pytorch"
    fleet = start(pytorch_editable=tree)
    software.copy(fleet, "node1", miniature.checkout(tmp_path), tree)
    assert f"no folder that {images.USER} can write" in failure(fleet.playbook(*SITE), "node1")
    fleet.root("node1", f"chown -R {images.USER}: {HOME}; chmod 700 {HOME}")
    succeeded(fleet.playbook(*SITE))
    assert about(fleet)["file"] == f"{tree}/torch/__init__.py"
    assert fleet.root("node1", f"grep -c 'Linker: .*LLD' {tree}/torch/lib/libtorch_cpu.so") == "1"
    assert changes(fleet.playbook(*SITE)) == 0

    again = fleet.ssh("node1", f"cd {tree}; ccache -z; ninja -C build clean; ninja -C build; ccache --print-stats")
    assert re.search(r"direct_cache_hit\s+1\b", again.stdout), again
    fleet.ssh("node1", f"cd {tree}; sed -i s/committed/mine/ third_party/words/word.h; ninja -C build")
    assert about(fleet)["word"] == "mine"


def test_it_is_built_for_an_environment_of_the_users_own(start, tmp_path):
    own = f"{HOME}/venv"
    fleet = start(pytorch_source=miniature.checkout(tmp_path), python_env=own)
    software.virtual_environment(fleet, "node1", own, "numpy==2.2.6", owner=images.USER)
    before = manifest.take(fleet, "node1")
    assert "pytorch" in steps(succeeded(fleet.playbook(*SITE)), "build")
    assert about(fleet)["mpi"] == "5.0.2"
    shown = fleet.ssh("node1", "python -c 'import numpy, sys; print(sys.prefix, numpy.__version__)'")
    assert shown.stdout.split() == [own, "2.2.6"]
    assert changes(fleet.playbook(*SITE)) == 0

    succeeded(fleet.playbook("rankzero.stack.restore"))
    assert [line for line in manifest.differences(before, manifest.take(fleet, "node1")) if own in line] == []


@pytest.mark.parametrize("program", ["micromamba", "conda"])
def test_an_old_release_goes_into_a_new_conda_environment(start, tmp_path, program):
    """The example for 1.12.1, on CPUs."""
    fleet = start()
    if program == "conda":
        software.conda_environment(fleet, "node1", f"{HOME}/miniconda3", "conda", owner=images.USER)
    else:
        software.micromamba(fleet, "node1")
    software.conda_settings(fleet, "node1")
    chosen = (
        *situation("pytorch-1.12-from-source"),
        *variables(pytorch_source=miniature.checkout(tmp_path, "1.12.1"), pytorch_mpi_method="extension"),
        *variables(components="pytorch_mpi", mpich_source="wheel", mpich_cuda=False, pytorch_force_cuda_aware=False),
        *variables(cuda_home="", cudnn_include="", cudnn_lib=""),
    )
    before, environment = manifest.take(fleet, "node1"), f"{HOME}/.conda/envs/train"
    assert f"make {environment} with" in fleet.playbook(*SITE, *chosen, "--check").stdout
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []

    assert "Python 3.9, PyTorch 1.12.1" in succeeded(fleet.playbook(*SITE, *chosen))
    assert about(fleet)["BLAS"] == "MKL"
    shown = fleet.ssh("node1", "python -c 'import sys; print(sys.prefix, sys.flags.no_user_site)'")
    assert shown.stdout.split() == [environment, "1"]
    assert changes(fleet.playbook(*SITE, *chosen)) == 0
    assert "has Python 3.9" in failure(fleet.playbook(*SITE, *chosen, *variables(python_version="3.10")), "node1")

    succeeded(fleet.playbook("rankzero.stack.restore"))
    assert [
        line for line in manifest.differences(before, manifest.take(fleet, "node1")) if "/.conda/envs" in line
    ] == []


def test_the_check_is_forced_only_after_the_probe(start, tmp_path):
    """nvcc and NCCL are real. The GPU is a stand-in, and memory that the CPU can read stands in for an aware MPI."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).resolve()
    if not shutil.which(toolkit / "bin/nvcc"):
        pytest.skip("this needs a CUDA 13 toolkit in CUDA_HOME")
    tree = miniature.checkout(tmp_path, "2.9.1")
    chosen = {"pytorch_source": tree, "pytorch_force_cuda_aware": True, "cudnn_include": "/srv", "cudnn_lib": "/srv"}
    fleet = start(options=["--volume", f"{toolkit}:/usr/local/cuda:ro"], **chosen)
    assert "needs a GPU for its probe" in failure(fleet.playbook(*SITE, *variables(gpu_architectures="8.0")), "node1")

    gpus.pretend(fleet, "node1", "A100", "H100")
    driver = "gcc -shared -fPIC -DREADABLE={} -x c - -o /usr/lib/libcuda.so.1"
    fleet.root("node1", driver.format(0), stdin=DRIVER.encode())
    assert "did not sum a buffer in GPU memory" in failure(fleet.playbook(*SITE), "node1")

    fleet.root("node1", driver.format(1), stdin=DRIVER.encode())
    succeeded(fleet.playbook(*SITE))
    expected = {"aware": True, "USE_CUDA": "1", "TORCH_CUDA_ARCH_LIST": "8.0;9.0", "CUDNN_LIB_DIR": "/srv"}
    assert about(fleet).items() >= expected.items()

    source = tree / miniature.PROCESS_GROUP
    source.write_text(source.read_text().replace("cudaAwareMpiCheck", "renamed"))
    assert "our fix does not apply" in failure(fleet.playbook(*SITE), "node1")
