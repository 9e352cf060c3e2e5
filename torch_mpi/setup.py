"""Compiles the backend against the installed PyTorch and the MPI behind MPICC."""

import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))

from build_support import compiler, toolchain


class BuildLibrary(build_ext):
    """The result is a library that PyTorch loads, not a Python module, so none of Python's flags apply."""

    def get_ext_filename(self, fullname: str) -> str:
        return f"{fullname.replace('.', '/')}.so"

    def build_extension(self, extension: Extension) -> None:
        library = Path(self.get_ext_fullpath(extension.name))
        try:
            compiler.build(library, Path(self.build_temp), toolchain.find_torch(), toolchain.find_mpi())
        except toolchain.BuildError as error:
            raise SystemExit(f"torch-mpi: {error}") from None


setup(ext_modules=[Extension("torch_mpi.libtorch_mpi", sources=[])], cmdclass={"build_ext": BuildLibrary})
