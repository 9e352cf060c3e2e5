"""Failures that the tests cause, each as a shell script. `says` is on the line to report; None means no line."""

from pathlib import Path
from typing import NamedTuple

LOGS = Path(__file__).parent / "recorded"


class Failure(NamedTuple):
    name: str
    cause: str
    says: "str | None"
    script: str


PRELUDE = r"""
echo 'int main() { return 0; }' >main.c
project() { printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' "$@" >CMakeLists.txt; cmake -S . -B build; }
recipe() { printf 'all:\n' >Makefile; printf '\t%s\n' "$@" >>Makefile; make; }
load() { python3 -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1])' "$PWD/$1"; }
# A library that calls a function which nothing defines.
needing() { echo "$1" >ext.cc; g++ -shared -fPIC ext.cc -o ext.so $2 && load ext.so; }
package() { mkdir pkg; printf '%s\n' "$@" >pkg/setup.py; }
"""

_STRING = "#include <string>\n"
_ARCHIVE = """
echo 'int counter; int next(void) { return ++counter; }' >a.c; gcc -c -fno-pic a.c; ar rc NAME a.o
echo 'int next(void); int f(void) { return next(); }' >b.c; recipe 'gcc -shared -fPIC b.c NAME -o b.so'
"""
_UNINSTALLED = """
gcc -shared -fPIC -x c /dev/null -Wl,-soname,NAME -o gone.so; gcc main.c -Wl,--no-as-needed gone.so -o tool; ./tool
"""
# Looks for an optional framework as Horovod's CMake does.
_PROBE = """'execute_process(COMMAND python3 -S -c "import mxnet")' 'message(STATUS "Could NOT find Mxnet")'"""

# Libraries and headers with famous names are stand-ins of a line or two. The tools and their messages are real.
LIVE = (
    Failure(
        "no-mpi-header", "mpi-not-found", "mpi.h", "echo '#include <mpi.h>' >a.c; recipe 'gcc -nostdinc -I. -c a.c'"
    ),
    Failure("no-nccl-header", "nccl-not-found", "nccl.h", "echo '#include <nccl.h>' >a.c; gcc -nostdinc -I. -c a.c"),
    Failure(
        "mpi-2-call",
        "mpi-pre-3-headers",
        "MPI_Ibarrier",
        """echo 'int MPI_Barrier(int);' >mpi.h
        printf '#include "mpi.h"\nint f() { return MPI_Ibarrier(0, 0); }' >a.cc; g++ -c a.cc""",
    ),
    Failure(
        "mpi-2-const",
        "mpi-pre-3-headers",
        "invalid conversion",
        """echo 'int MPI_Send(void *buf, int count);' >mpi.h
        printf '#include "mpi.h"\nint f(const void *p) { return MPI_Send(p, 1); }' >a.cc; g++ -c a.cc""",
    ),
    Failure(
        "const-elsewhere",
        "undetermined",
        "invalid conversion",
        "echo 'int send(void *); int f(const void *p) { return send(p); }' >a.cc; g++ -c a.cc",
    ),
    Failure(
        "misspelt-mpi-call", "undetermined", "MPI_Sned", "echo 'int f() { return MPI_Sned(); }' >a.cc; g++ -c a.cc"
    ),
    Failure(
        "unknown-error-first",
        "undetermined",
        "expected",
        "echo 'int f( {' >a.c; echo '#include <nccl.h>' >b.c; recipe 'gcc -nostdinc -I. -c a.c b.c'",
    ),
    Failure(
        "warning-quotes-an-error",
        "nccl-not-found",
        "nccl.h",
        """echo 'void f(void) { const char *unused = "error: No space left on device"; }' >a.c
        echo '#include <nccl.h>' >b.c; gcc -Wall -nostdinc -I. -c a.c b.c""",
    ),
    Failure("protobuf-archive", "protobuf-not-pic", "relocation", _ARCHIVE.replace("NAME", "libprotobuf.a")),
    Failure("zlib-archive", "other-static-lib-not-pic", "relocation", _ARCHIVE.replace("NAME", "libz.a")),
    Failure(
        "own-object-not-pic",
        "undetermined",
        "relocation",
        _ARCHIVE.replace("ar rc NAME a.o", "").replace("NAME", "a.o"),
    ),
    Failure("missing-library", "undetermined", "-lnothing", "recipe 'gcc main.c -lnothing'"),
    Failure(
        "forgotten-library",
        "undetermined",
        "undefined reference",
        "echo 'namespace c10 { int f(); } int main() { return c10::f(); }' >a.cc; g++ a.cc",
    ),
    Failure(
        "no-memory", "compiler-out-of-memory", "memory", "echo '#include <regex>' >a.cc; ulimit -v 80000; g++ -c a.cc"
    ),
    Failure("no-space", "disk-full", "No space", "gcc -E main.c >/dev/full"),
    Failure("no-space-python", "disk-full", "No space", """python3 -c 'open("/dev/full", "wb", 0).write(b"x")'"""),
    Failure("no-compiler", "missing-compiler", "CXX", "CXX=/nowhere/g++ project 'project(p CXX)'"),
    Failure("no-nvcc", "nvcc-not-found", "nvcc:", "recipe '@/nowhere/nvcc a.cu'"),
    Failure("no-other-command", "undetermined", "bison:", "recipe '@/nowhere/bison a.y'"),
    Failure("no-rule", "undetermined", "No rule", "echo 'all: gone.c' >Makefile; make"),
    Failure(
        "empty-submodule",
        "missing-submodules",
        "third_party/gloo",
        f"mkdir -p third_party/gloo; project 'project(p NONE)' {_PROBE} 'add_subdirectory(third_party/gloo)'",
    ),
    Failure("cmake-typo", "undetermined", "CMake Error", f"project 'project(p NONE)' {_PROBE} 'add_libary(a)'"),
    Failure(
        "probe-then-silence",
        "undetermined",
        None,
        f"project 'project(p NONE)' {_PROBE}; recipe 'gcc -c gone.c 2>/dev/null'",
    ),
    Failure(
        "link-probe-then-error",
        "undetermined",
        "undeclared",
        """mkdir test_compile; cp main.c test_compile/t.c; echo 'int f(void) { return x; }' >a.c
        recipe '-gcc test_compile/t.c -lnccl_absent -o test_compile/t' 'gcc -c a.c -o a.o'""",
    ),
    Failure(
        "tail-of-parallel-build",
        "undetermined",
        None,
        "echo 'int f( {' >a.c; recipe 'gcc -c a.c' 2>&1 | tail -n 1; false",
    ),
    Failure("command-needs-torch", "undetermined", "torch'", "python3 -S -c 'import torch'"),
    Failure(
        "optional-nccl-then-silence",
        "undetermined",
        None,
        """echo 'find_package_handle_standard_args(NCCL DEFAULT_MSG NCCL_LIBRARY)' >FindNCCL.cmake
        project 'project(p NONE)' 'include(FindPackageHandleStandardArgs)' "set(CMAKE_MODULE_PATH $PWD)" \\
            'find_package(NCCL)'; recipe false""",
    ),
    Failure(
        "no-mpi-header-included",
        "undetermined",
        "MPI_Count",
        "printf 'MPI_Count n;\\nMPI_Comm c;' >a.cc; g++ -c a.cc",
    ),
    Failure("script-needs-mxnet", "undetermined", "mxnet'", "echo 'import mxnet' >t.py; recipe '@python3 -S t.py'"),
    Failure(
        "own-exception",
        "undetermined",
        "Mishap: bad",
        """printf 'class Mishap(Exception): pass\nraise Mishap("bad" + " batch")' >t.py; python3 t.py""",
    ),
    Failure(
        "chained-exception",
        "libmpi-not-found",
        "OSError",
        """printf 'import ctypes\ntry: {}["mpi"]\nexcept KeyError: ctypes.CDLL("libmpi.so.99")' >t.py; python3 t.py""",
    ),
    Failure("no-pkg-resources", "setuptools-pkg-resources", "No module", "python3 -S -c 'import pkg_resources'"),
    Failure("no-libmpi", "libmpi-not-found", "libmpi.so.99", _UNINSTALLED.replace("NAME", "libmpi.so.99")),
    Failure("no-libprotoc", "libprotoc-not-found", "libprotoc", _UNINSTALLED.replace("NAME", "libprotoc.so.1")),
    Failure("no-libmpir", "undetermined", "libmpir", _UNINSTALLED.replace("NAME", "libmpir.so.99")),
    Failure(
        "newer-libstdcxx",
        "libstdcxx-too-old",
        "GLIBCXX_3.4.99",
        """echo 'GLIBCXX_3.4.99 { newer; };' >v.map; echo 'void newer(void) {}' >s.c
        gcc -shared -fPIC s.c -Wl,-soname,libstdc++.so.6,--version-script,v.map -o s.so
        echo 'void newer(void); int main() { newer(); }' >a.c; gcc a.c s.so -o tool; ./tool""",
    ),
    Failure(
        "late-tls",
        "aarch64-static-tls",
        "static TLS",
        "needing '__thread char big[1 << 20]; char *f() { return big; }' -ftls-model=initial-exec",
    ),
    Failure(
        "torch-symbol",
        "framework-abi-mismatch",
        "undefined symbol",
        "needing 'namespace at { struct Ssim { void run(); }; } void f() { at::Ssim().run(); }'",
    ),
    Failure(
        "old-string-symbol",
        "cxx11-abi-mismatch",
        "undefined symbol",
        f"""needing '{_STRING}namespace c10 {{ void say(const std::string &); }} void f() {{ c10::say(""); }}' \\
        -D_GLIBCXX_USE_CXX11_ABI=0""",
    ),
    Failure(
        "new-string-symbol",
        "cxx11-abi-mismatch",
        "undefined symbol",
        f"needing '{_STRING}namespace tensorflow {{ std::string name(); }} void f() {{ tensorflow::name(); }}'",
    ),
    Failure(
        "stranger-taking-a-tensor",
        "undetermined",
        "undefined symbol",
        "needing 'namespace at { struct Tensor; } void kernel(at::Tensor *); void f() { kernel(0); }'",
    ),
    Failure(
        "protobuf-symbol",
        "protobuf-runtime-mismatch",
        "undefined symbol",
        "needing 'namespace google::protobuf { void Init(); } void f() { google::protobuf::Init(); }'",
    ),
    Failure(
        "ucx-symbol", "ucx-library-mismatch", "ucs_", "needing 'extern int ucs_newer; int f() { return ucs_newer; }'"
    ),
    Failure("c-symbol", "undetermined", "compi_", "needing 'extern int compi_x; int f() { return compi_x; }'"),
)
