"""Small Python packages in source form, as a user's own would be."""

import io
import json
import tarfile

_SETUP = """
import os
from setuptools import Extension, setup
import torch  # as such packages do, so pip alone could not even name this one

os.environ["CC"] = os.environ["MPICC"]
os.environ["LDSHARED"] = os.environ["MPICC"] + " -shared"
includes = [f"{torch.__path__[0]}/include{below}" for below in ("", "/torch/csrc/api/include")]
setup(name="kernels", version="1.0", ext_modules=[Extension("kernels", ["kernels.c"], include_dirs=includes)])
"""
_MODULE = """
#include <Python.h>
#include <mpi.h>
#include <torch/version.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kernels"};
PyMODINIT_FUNC PyInit_kernels(void) {
  char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(mpi, &length);
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddStringConstant(module, "mpi", mpi);
  PyModule_AddStringConstant(module, "torch", TORCH_VERSION);
  return module;
}
"""


def source_release(folder, name, files, requires=(), build_requires=()):
    fields = [f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0", *(f"Requires-Dist: {each}" for each in requires)]
    declared = {
        "PKG-INFO": "\n".join(fields),
        "pyproject.toml": f"[build-system]\nrequires = {json.dumps(build_requires)}",
    }
    archive = folder / f"{name}-1.0.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        for file, text in {**declared, **files}.items():
            member = tarfile.TarInfo(f"{name}-1.0/{file}")
            member.size, member.mtime = len(text), 1_000_000_000
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive


def kernels(folder, code=_MODULE):
    """A requirement that compiles against PyTorch's headers and links MPI, and says which it got."""
    files = {"setup.py": _SETUP, "kernels.c": code}
    return f"kernels @ file://{source_release(folder, 'kernels', files, ['six'], ['setuptools', 'torch'])}"
