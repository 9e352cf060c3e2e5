"""What is known about MPI and protobuf installations. Names choose the files to open; content says what they are."""

from __future__ import annotations

import re
from dataclasses import dataclass

OPEN_MPI, MPICH, OTHER_MPI, PROTOBUF = "openmpi", "mpich", "mpi", "protobuf"

# A wheel's private copy has a digest in its name (libprotobuf-1a2b3c4d.so.32), so that nothing else loads it.
CANDIDATE = re.compile(
    r"lib(mpi\w*|protobuf(-lite)?d?|protocd?)\.(a|so(\.[\w.]+)?)"
    r"|(mpirun|mpiexec|mpicc|mpicxx|orterun|ompi_info|opal_wrapper)([.-].+)?|protoc(-[\d.]+)?"
    r"|mpi\.h|(o?mpi|openmpi|mvapich|impi|protobuf)[\w-]*\.pc"
)
# Relative to a folder of headers or of libraries.
NESTED_CANDIDATES = {
    "google": ("google/protobuf/stubs/common.h",),
    "release": ("release/libmpi.so.12",),  # Intel MPI
    "cmake": ("cmake/protobuf/protobuf-config-version.cmake",),
}
MPI_FOLDER = re.compile(r"(open-?|i)?mpi(ch)?(?![a-z]).*|mvapich.*|hpcx.*")

# A package or folder with another name is an application that carries a copy, and is never removed for it.
PACKAGE_NAME = re.compile(
    r"(lib|intel-(oneapi-)?|cray-|mlnx-)?(open-?mpi|mpich|mvapich|hpcx|impi|ompi|mpi|protobuf|protoc)(?![a-z])"
)
# These hold no software, but only point to an MPI, and go with it.
POINTER_SOURCE = re.compile(r"mpi-defaults|(openmpi|mpich)-mpi(cc|cxx|fort)")
# mpi4py's wheel has one extension for each MPI, and loads the one that fits what it finds.
ADAPTIVE_EXTENSION = re.compile(r"/mpi4py/MPI\.(mpich|openmpi|mpiabi)\.[^/]+$")

AWS_FOLDER = "/opt/amazon"


@dataclass(frozen=True)
class Signature:
    kind: str
    mark: re.Pattern[bytes]  # its first group that matched, if any, is the version


def _signatures(*rows: tuple[str, bytes]) -> tuple[Signature, ...]:
    return tuple(Signature(kind, re.compile(mark)) for kind, mark in rows)


# In every table the first row that fits wins. The MPICH ABI obliges every derivative to define MPIR_Dup_fn.
SYMBOLS = (
    (OPEN_MPI, ("MPI_Init", "ompi_mpi_comm_world")),
    (MPICH, ("MPI_Init", "MPIR_Dup_fn")),
    (OTHER_MPI, ("MPI_Init", "PMPI_Init")),
    (PROTOBUF, ("_ZN6google8protobuf23ShutdownProtobufLibraryEv",)),
    (PROTOBUF, ("_ZN6google8protobuf8compiler20CommandLineInterface3RunEiPKPKc",)),
)
PROGRAMS = _signatures(
    (MPICH, rb"HYDRA build details"),
    (OPEN_MPI, rb"libopen-(?:pal|rte)\.so|\0OPAL_PREFIX\0"),
    (PROTOBUF, rb"libprotoc(?:\.so|\0| )"),
)
TEXTS = _signatures(
    (MPICH, rb'\n(?:MPICH2?_VERSION=|#\s*define\s+MPICH2?_VERSION\s+)"([\w.]+)"'),
    (OPEN_MPI, rb"\n#define OMPI_MAJOR_VERSION (\d+)\n(?s:.*?)_MINOR_VERSION (\d+)\n(?s:.*?)_RELEASE_VERSION (\d+)"),
    (OPEN_MPI, rb"\nName: Open MPI\n(?s:.*?)Version: (\S+)"),
    (MPICH, rb"\nName: (?:mpich2?|mvapich2?|impi)\n(?s:.*?)Version: (\S+)"),
    (PROTOBUF, rb"\n#define GOOGLE_PROTOBUF_VERSION (\d+)(\d{3})(\d{3})"),
    (PROTOBUF, rb"\nName: (?:Protocol Buffers|protobuf(?:-lite)?)\n(?s:.*?)Version: (\S+)"),
    (PROTOBUF, rb'set\(PACKAGE_VERSION "([\d.]+)"\)\nset\(\$\{PACKAGE_FIND_NAME\}_VERSION_PRERELEASE'),
)
VENDORS = ((b"Intel(R) MPI Library", "Intel MPI"), (b"MVAPICH", "MVAPICH"), (b"CRAY MPICH", "Cray MPICH"))

# The release series behind libprotobuf.so.N. Builds with CMake put the version itself there.
PROTOBUF_SERIES = {"8": "2.5", "9": "2.6", "10": "3.0", "11": "3.1", "12": "3.2", "13": "3.3", "14": "3.4", "15": "3.5"}
PROTOBUF_SERIES |= {"16": "3.6", **{str(number): f"3.{number - 11}" for number in range(17, 33)}}


@dataclass(frozen=True)
class Belongings:
    """The names that an installation puts in each kind of folder."""

    libraries: str  # without `lib` and the extension
    programs: str
    headers: str
    data: str  # in etc, share and libexec, and folders among the libraries
    descriptions: str  # for pkg-config and CMake
    companions: str = "(?!)"  # separate software that it may bring; taken only with a folder that is all its own


# These lists are exact, since they pick files out of folders that all software shares.
_MPI_PROGRAMS = r"mpi(run|exec|cc|CC|cxx|c\+\+|f77|f90|f08|fort|fc)(_abi|\.(hydra|gforker|mpich2?|openmpi))?"
_MPI_MODULES = r"p?mpi(_(f08|c_interface|base|constants|sizeofs|ext|types)\w*)?\.mod"
_MPI_HEADERS = r"mpi(o|f|of|cxx|-ext|_proto|_abi|_portable_platform|f-[\w-]+)?\.h|" + _MPI_MODULES
_MPI_COMPANIONS = (
    r"(lib)?(uc[xpstm]|fabric|hwloc|event|evdns|evhttp|evrpc|evutil|pmix?2?|prr?ted?|otf|vt)(?![a-z]).*"
    r"|prterun|prun|pterm|pps|pquery|plookup|pattrs|palloc|pctrl|pevent|pmixcc|pcc|psched|lstopo.*|fi_\w+|rdma"
    r"|otf(aux|compress|config|decompress|info|merge|print|profile|shrink).*|libotfaux.*|libopen-trace-format.*"
    r"|vt(cc|CC|cxx|c\+\+|f77|f90|fort|filter|run|unify|wrapper|setup).*|mpi[\w+]+-vt|opari|vampirtrace"
    r"|mpp|primitives|parkill"
)
BELONGINGS = {
    OPEN_MPI: Belongings(
        libraries=r"mpi(_(abi|cxx|f77|f90|java|mpifh|usempi\w*))?|open-(pal|rte|orted-mpir)|open_mpi"
        r"|mca_common_\w+|oshmem|ompitrace|vt-(mpi|mpi-unify|hyb)",
        programs=_MPI_PROGRAMS + r"|(ompi|orte)[_-](info|clean|dvm|ps|server|top|submit|iof|probe|profiler)"
        r"|ompirun_wrapper|opal_wrapper|orte(d|run)|oshmem_info|(orte|osh|shmem)(run|cc|CC|cxx|c\+\+|fort)"
        r"|prun|(vtfilter|vtunify|otfmerge|otfprofile)-mpi|(aggregate_profile|profile2mat)\.pl",
        headers=_MPI_HEADERS + r"|openmpi|openshmem|p?shmem(x|-compat)?\.f?h",
        data=r"openmpi(-(mca-params\.conf|default-hostfile|totalview\.tcl))?|ompi_monitoring_prof\.\w+|" + _MPI_MODULES,
        descriptions=r"(ompi|oshmem)(-(c|cxx|f77|f90|fort))?\.pc|orte\.pc",
        companions=_MPI_COMPANIONS,
    ),
    MPICH: Belongings(
        libraries=r"mpi(_abi|cxx|fort)?|f?mpich(cxx|f90|fort)?|mpl|opa",
        programs=_MPI_PROGRAMS
        + r"|hydra_(nameserver|persist|pmi_proxy)|mpichversion|mpivars|mpiname|mpirun_rsh|mpispawn",
        headers=_MPI_HEADERS + r"|opa_(config|primitives|queue|util)\.h|mpich",
        data=r"mpich|mvapich2?|mpixxx_opts\.conf",
        descriptions=r"(mpich2?|mvapich2?|openpa)\.pc",
        companions=_MPI_COMPANIONS,
    ),
    OTHER_MPI: Belongings(
        libraries=r"mpi", programs=_MPI_PROGRAMS, headers=_MPI_HEADERS, data="(?!)", descriptions=r"mpi\.pc"
    ),
    PROTOBUF: Belongings(
        libraries=r"protobuf(-lite)?d?|protocd?",
        programs=r"protoc(-[\d.]+)?",
        headers=r"protobuf",
        data="(?!)",
        descriptions=r"protobuf(-lite)?(\.pc)?",
        companions=r"(lib)?(absl|upb|utf8_range|utf8_validity).*|protoc-gen-upb.*",
    ),
}
# What starts the ranks of a program, on its own host and on others.
LAUNCHER = re.compile(
    r"mpi(run|exec)([._]\w+)?|(orte|osh|shmem|prte|p)run|ompirun_wrapper|orted|prted?|(ompi|orte)-(server|dvm|clean)"
    r"|hydra_\w+|mpispawn"
)
# What Open MPI reads as a job starts: plugins, settings, and the texts of its messages.
RUNTIME_DATA = re.compile(r"mca_\w+\.so|[\w-]+-mca-params\.conf|help-[\w-]+\.txt")
# These are of no use without the headers.
COMPILER = re.compile(r"mpi(cc|CC|cxx|c\+\+|f77|f90|f08|fort|fc)([._]\w+)?|opal_wrapper")
# Papers, which do not make a folder anyone else's.
PAPERS = re.compile(r"man|doc|docs|info|licenses|(readme|license|copying|notice)(\.\w+)?", re.IGNORECASE)


def is_library_of(kind: str, name: str) -> bool:
    return bool(re.fullmatch(rf"lib({BELONGINGS[kind].libraries})\.(l?a|so(\.[\w.]+)?)", name))


ANY_BELONGING = re.compile(
    "|".join(
        rf"lib({names.libraries})\.(l?a|so(\.[\w.]+)?)|{names.programs}|{names.headers}|{names.descriptions}"
        for names in BELONGINGS.values()
    )
)
