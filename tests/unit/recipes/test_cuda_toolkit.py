import subprocess
import sys

import pytest

from plugins.module_utils._build import cuda_toolkit

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(p CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_library(p SHARED p.cu)
target_link_libraries(p CUDA::cudart)
"""


@pytest.mark.long
def test_cmake_builds_with_the_toolkit_in_nvidias_wheels(tmp_path):
    install = ["install", "--quiet", "--target", tmp_path / "site", "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.3"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "p.cu").write_text("__global__ void kernel(float *x) { *x = 1; }")

    def builds(home):
        options = f"-DCMAKE_CUDA_COMPILER={home}/bin/nvcc -DCMAKE_CUDA_ARCHITECTURES=80"
        script = f"cmake -B build-{home.name} {options} && cmake --build build-{home.name}"
        return subprocess.run(script, shell=True, cwd=tmp_path, check=False).returncode == 0

    home = tmp_path / "site/nvidia/cu13"
    assert not builds(home)
    assert builds(cuda_toolkit.in_usual_layout(home, tmp_path / "links"))
    assert not (home / "lib64").exists()
