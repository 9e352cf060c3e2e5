"""What an error message means. These are tried, in order, only on a message that is known to be an error."""

from __future__ import annotations

from .rules import UNDETERMINED, rules

_NO_FILE = r"'(?:: No such file| file not found)"
_UNDECLARED = r"' (?:was not declared|has not been declared|undeclared|does not name a type|is undefined)"
_BAD_OPTION = r"(?:unrecognized command.line option|unsupported option|unknown argument:?) '"
_NO_LIBRARY = r"[\w.-]*: cannot open shared object file"
_TORCH_HEADER = r"(?:torch/include|include/(?:ATen|c10|torch))/\S+ error: "
_NEWER_STANDARD = r"only available (?:from C\+\+\d\d|with '-std=)"
_ISOLATED = (
    r"-build-env-|/builds-v\d+/|Installing build dependencies|Getting requirements to build|get_requires_for_build"
    r"|Creating isolated environment"
)
_MPI_3 = (
    r"(?:MPI_(?:COMM_TYPE_SHARED|Comm_(?:split_type|create_group|idup|dup_with_info)|Count|Message|Mprobe|Improbe"
    r"|Mrecv|I(?:allreduce|allgatherv?|alltoall[vw]?|barrier|bcast|gatherv?|reduce\w*|scatterv?)|Neighbor_\w+"
    r"|Win_(?:allocate\w*|shared_query|create_dynamic|lock_all|unlock_all|flush\w*|sync)|Fetch_and_op"
    r"|Compare_and_swap|Get_accumulate|Get_library_version|MAX_LIBRARY_VERSION_STRING|NO_OP))"
)
_NOT_PIC = (
    r"(?:relocation R_\w+ (?:against|cannot be used)|requires (?:unsupported )?dynamic .{0,40}?reloc)"
    r".{0,700}?recompile with -fPI[CE]"
)
_VENDORED = r"(?:third.?party|3rdparty|submodules|extern(?:al)?|vendor|deps)/"
_CONDA_LD = r"(?:compiler_compat/|-conda\S{1,60}[/-])ld"


def _not_pic(library: str) -> tuple[str, str]:
    """GNU's linkers name the archive's member before the relocation, LLVM's after it."""
    return rf"{library}\.a\([^)]*\)\S* {_NOT_PIC}", rf"{_NOT_PIC} >>> defined in \S*{library}\.a\("


_COMPILER = (
    *rules(
        "torch-cxx-standard",
        r"C\+\+\d\d or later compatible compiler is required to use (?:ATen|PyTorch)",
        r"You need C\+\+\d\d to compile PyTorch",
        # The _v forms of the type traits came with C++17.
        _TORCH_HEADER + r"'\w+_v' is not a member of 'std'; did you mean",
        _TORCH_HEADER + rf"(?:(?!error:).){{0,700}}?{_NEWER_STANDARD}",
    ),
    *rules(
        "torch-cxx-standard", _TORCH_HEADER + r"'\w+' (?:is not a member of|in namespace) 'std\b", near=_NEWER_STANDARD
    ),
    *rules(
        "compiler-too-old",
        _BAD_OPTION + r"-std=(?:c|gnu)\+\+(?:1[147yz]|2[036abc])\b",
        r"invalid value '(?:c|gnu)\+\+(?:1[47]|2[036])' in",
        r"error: '(?:filesystem|optional|variant|string_view|any|charconv|concepts|compare|span|ranges)" + _NO_FILE,
        r"(?:GCC|gcc|g\+\+)(?:-| |[\s>=]{1,4}| version )\d[\d.]* or (?:newer|later|higher|above) is required",
    ),
    *rules("missing-compiler", r"(?:cannot execute|error trying to exec) 'cc1(?:plus)?': \w+: No such file"),
    *rules(
        "x86-flags-on-arm",
        r"\b(?:[a-z]mmintrin|x86intrin|cpuid)\.h" + _NO_FILE,
        _BAD_OPTION + r"-m(?:sse[\d.]*|ssse3|avx2?|f16c|fma|fpmath=sse|64)\b",
    ),
    *rules(
        "mpi-pre-3-headers",
        _MPI_3 + _UNDECLARED,
        r"(?:undeclared identifier|implicit declaration of function|unknown type name) '" + _MPI_3,
        # MPI-3 made send buffers const.
        r"invalid conversion from 'const (?:void|int|char)(?:(?!error:).){1,1200}?"
        r"initializing argument \d+ of 'int MPI_\w+\((?:void|int|char)(?![^)]*const)",
        # With no mpi.h at all, everything is undeclared.
        unless=r"MPI_(?:COMM_WORLD|Comm|Init|Datatype)" + _UNDECLARED,
    ),
    *rules(
        "mpi-not-found",
        r"\bmpi\.h" + _NO_FILE,
        r"Could NOT find MPI(?:_C|_CXX)?\b",
        r"\bmpi(?:cc|cxx|c\+\+)': (?:(?:[Cc]ommand )?not found|No such file)",
        r"No such file or directory: '(?:\S*/)?mpi(?:cc|cxx)\b",
        r"mpicxx -show failed",
        r"cannot find -lmpi(?:ch)?\b",
    ),
    *rules("mpi-not-found", r"\[Errno 2\] No such file", near=r"mpicxx -show failed"),
    # Horovod declares this method once for each controller, so it is missing when there is none.
    *rules("mpi-not-found", r"ProcessSet' has no member named 'Initialize\b", unless=r"HOROVOD_WITHOUT_MPI=1"),
    *rules(
        "nccl-not-found",
        r"\bnccl\.h" + _NO_FILE,
        r"Could NOT find NCCL\b",
        r"cannot find -lnccl",
        r"NCCL \S+ library or its later version was not found",
        r"libnccl\.so" + _NO_LIBRARY,
    ),
    *rules(
        "protoc-header-mismatch",
        r"Protobuf C\+\+ gencode is built with an incompatible version",
        r"\.pb\.(?:h|cc):\S+ fatal error: google/protobuf/(?:port_def\.inc|runtime_version\.h)" + _NO_FILE,
    ),
    *rules("protobuf-not-pic", *_not_pic(r"libproto(?:buf|c)[\w-]*")),
    *rules("other-static-lib-not-pic", *_not_pic(r"\w")),
    *rules(
        "conda-linker",
        rf"{_CONDA_LD}: (?:/usr|/lib|/opt)\S+\.so[\d.]*: undefined reference",
        rf"{_CONDA_LD}: cannot find /(?:usr/)?lib",
    ),
    *rules("conda-linker", r"file format not recognized", near=rf"{_CONDA_LD}: \S+ unable to initialize decompress"),
)

_BUILD_SYSTEM = (
    *rules(
        "missing-compiler",
        r"CMAKE_(?:C|CXX)_COMPILER: \S+ is not a full path",
        r"CMAKE_(?:C|CXX)_COMPILER-NOTFOUND",
        r"Could not find compiler set in environment variable (?:CC|CXX)\b",
        r"command '(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang)(?:-\d+)?' failed: No such file",
        r"No such file or directory: '(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+)(?![\w./-])",
    ),
    *rules(
        "nvcc-not-found",
        r"No such file or directory: '\S*nvcc\b(?![./-])",
        r"nvcc' failed: No such file",
        r"Failed to find nvcc",
        r"No CMAKE_CUDA_COMPILER could be found",
        r"CMAKE_CUDA_COMPILER: \S+ is not a full path",
    ),
    *rules(
        "cuda-toolkit-not-found",
        r"Specify CUDA_TOOLKIT_ROOT_DIR",
        r"Could NOT find CUDA(?:Toolkit)? \(missing",
        r"Could not find 'nvcc'.{0,80}?CUDAToolkit_ROOT",
        r"\bcuda(?:_runtime(?:_api)?)?\.h" + _NO_FILE,
        r"CUDA library was not found",
    ),
    *rules(
        "missing-submodules",
        rf"{_VENDORED}\S+ does not contain a CMakeLists\.txt",
        rf"file COPY cannot find '\S*{_VENDORED}",
        rf"add_subdirectory given source '\S*{_VENDORED}\S+ which is not an existing directory",
        r"git submodule update",
        rf"{_VENDORED}\S+\.mk: No such file",
        r"error: '(?:gloo|flatbuffers|dmlc|dlpack|mshadow)/\S+\.h" + _NO_FILE,
    ),
    *rules(
        "build-isolation-hides-torch",
        r"No module named 'torch(?![\w.])",
        r"Could NOT find (?:Pytorch|Torch)\b",
        near=_ISOLATED,
    ),
    # Horovod's setup.py fails on this import before it gets as far as looking for PyTorch.
    *rules("build-isolation-hides-torch", r"No module named 'packaging(?![\w.])", near=r"-build-env-.*/horovod/"),
    *rules(
        "setuptools-pkg-resources",
        r"No module named 'pkg_resources\b",
        r"cannot import name '\w+' from 'pkg_resources\b",
    ),
)

_LOADER = (
    *rules("libmpi-not-found", r"\blib(?:mpi|mpich|mpicxx|mpi_\w+|open-pal|open-rte)\.so" + _NO_LIBRARY),
    *rules("libmpi-not-found", r"cannot load MPI library"),
    *rules("libprotoc-not-found", r"\blibproto(?:c|buf|buf-lite)\.so" + _NO_LIBRARY),
    *rules("libstdcxx-too-old", r"version '(?:GLIBCXX|CXXABI)_[\d.]+' not (?:found|defined)"),
    *rules("framework-abi-mismatch", r"libtensorflow_framework\.so" + _NO_LIBRARY, near=r"horovod/"),
    *rules(
        "horovod-extension-not-built",
        r"cannot import name 'mpi_lib",
        r"horovod/\w+/mpi_lib[\w.-]*\.so: cannot open shared object file: No such",
    ),
    *rules(
        UNDETERMINED,
        r"version 'GLIBC_[\d.]+' not found",
        advice="This file needs a newer C library than the host has. Build it on the host, or on an older system.",
    ),
)

_LAUNCH = rules("mpi-launcher-mismatch", r"(?i:invalid rank)", near=r"suspicious MPI execution environment")

_FILES = rules("permission-denied", r"Permission denied", unless=r"ssh: connect")

READINGS = (*_COMPILER, *_BUILD_SYSTEM, *_LOADER, *_LAUNCH, *_FILES)
