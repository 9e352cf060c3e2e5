"""A stand-in for PyTorch's tree that compiles in seconds.

Like the real one, it hands its variables to a CMake project named Torch, only warns if that finds no MPI, and has
submodules. Its `torch.about()` tells how it was built. It cannot train, so tests skip the proof.
"""

import os
import subprocess

_SETUP = """
import os, subprocess, sys
from setuptools import setup

install_requires = ["filelock", 'tqdm ; python_version >= "3.9"']
if "egg_info" not in sys.argv:
    handed = [f"-D{name}={value}" for name, value in os.environ.items() if name.startswith(("USE_", "CMAKE_"))]
    subprocess.check_call(["cmake", "-GNinja", "-S.", "-Bbuild", *handed])
    subprocess.check_call(["cmake", "--build", "build"])
version = os.environ["PYTORCH_BUILD_VERSION"]
setup(name="torch", version=version, packages=["torch"], package_data={"torch": ["lib/*"]})
"""
_CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(Torch CXX C)
option(USE_CUDNN "" ON)
find_package(MPI)
if(NOT MPI_CXX_FOUND)
  message(WARNING "Not compiling with MPI")
  set(USE_MPI OFF CACHE BOOL "" FORCE)
endif()
add_library(torch_cpu SHARED torch/csrc/distributed/c10d/ProcessGroupMPI.cpp)
set_target_properties(torch_cpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/torch/lib)
target_include_directories(torch_cpu PRIVATE third_party/words)
target_link_libraries(torch_cpu PRIVATE MPI::MPI_CXX)
add_custom_command(TARGET torch_cpu PRE_LINK COMMAND sh ${CMAKE_SOURCE_DIR}/wait.sh)
foreach(name USE_GLOO USE_CUDA MAX_JOBS BLAS INTEL_MKL_DIR TORCH_CUDA_ARCH_LIST CUDNN_LIB_DIR)
  string(APPEND shown "${name}=$ENV{${name}}\\n")
endforeach()
file(WRITE ${CMAKE_SOURCE_DIR}/torch/lib/variables "${shown}")
"""
_LIBRARY = """
#include <mpi.h>
#include <word.h>
bool cudaAwareMpiCheck() {
  return false;
}
extern "C" bool aware() { return cudaAwareMpiCheck(); }
extern "C" const char *word() { return WORD; }
extern "C" const char *mpi() {
  static char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(version, &length);
  return version;
}
"""
_PACKAGE = """
import ctypes, pathlib
_lib = pathlib.Path(__file__).with_name("lib")
_native = ctypes.CDLL(str(_lib / "libtorch_cpu.so"))
_native.word.restype = _native.mpi.restype = ctypes.c_char_p
_native.aware.restype = ctypes.c_bool

def about():
    found = dict(line.split("=", 1) for line in (_lib / "variables").read_text().splitlines())
    native = {"word": _native.word().decode(), "mpi": _native.mpi().decode().split()[2], "aware": _native.aware()}
    return {**found, **native, "file": __file__}
"""
PROCESS_GROUP = "torch/csrc/distributed/c10d/ProcessGroupMPI.cpp"
HOLD, WAITING = "/tmp/hold-the-link", "/tmp/waiting-to-link"
# git refuses submodules on this machine's own disk unless it is told to take them.
LOCAL_SUBMODULES = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", folder, *arguments]
    subprocess.run(command, env={**os.environ, **LOCAL_SUBMODULES}, check=True, capture_output=True)


def checkout(parent, version="2.6.0", word="committed"):
    """A git repository with the tag v`version`, and a submodule that has `word`."""
    words = write(parent / "words", {"word.h": f'#define WORD "{word}"\n'})
    files = {
        "version.txt": f"{version.rpartition('.')[0]}.0a0\n",
        "setup.py": _SETUP,
        "pyproject.toml": '[build-system]\nrequires = ["setuptools", "cmake", "ninja"]\n',
        "CMakeLists.txt": _CMAKE,
        "wait.sh": f"while [ -e {HOLD} ]; do touch {WAITING}; sleep 1; done\n",
        ".gitignore": "build\ntorch/lib\n",
        "torch/__init__.py": _PACKAGE,
        PROCESS_GROUP: _LIBRARY,
    }
    tree = write(parent / "my pytorch", files)
    for repository in (words, tree):
        git(repository, "init")
        if repository == tree:
            git(tree, "submodule", "add", "../words", "third_party/words")
        git(repository, "add", ".")
        git(repository, "commit", "--message=all")
    git(tree, "tag", f"v{version}")
    return tree
