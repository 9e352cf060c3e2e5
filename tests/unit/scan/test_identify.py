"""The libraries here are stand-ins that define the telling symbols; tests/hosts/scan has the real ones."""

import mmap
import os
import subprocess

import pytest

from plugins.module_utils._scan import signatures
from plugins.module_utils._scan.identify import identify
from plugins.module_utils._system.disk import Disk
from plugins.module_utils._system.processes import mapped_by

MPI = "int MPI_Init, PMPI_Init;"
OPEN_MPI = MPI + 'int ompi_mpi_comm_world; const char ompi_version_string[] = "\\0" "%s";'
MPICH = MPI + 'int MPIR_Dup_fn; const char text[] = "\\0" "%s";'
PROTOBUF = "int _ZN6google8protobuf23ShutdownProtobufLibraryEv;"


def library(folder, soname, source):
    path = str(folder / soname)
    command = ["gcc", "-shared", "-nostdlib", f"-Wl,-soname,{soname}", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=source.encode(), check=True)
    return path


@pytest.mark.parametrize(
    ("soname", "source", "expected"),
    [
        ("libmpi.so.1", OPEN_MPI % "1.6.5", ("openmpi", "1.6.5", "")),
        ("libmpi.so.12", OPEN_MPI % "1.10.7", ("openmpi", "1.10.7", "")),
        ("libmpi.so.40", OPEN_MPI % "4.1.7rc1", ("openmpi", "4.1.7rc1", "")),
        ("libmpi.so.12", MPICH % "3.2", ("mpich", "3.2", "")),
        ("libmpi.so.12", MPICH % "2.3.7\\0MVAPICH2 Version", ("mpich", "2.3.7", "MVAPICH")),
        ("libmpi.so.12", MPICH % "Intel(R) MPI Library", ("mpich", "", "Intel MPI")),
        ("libmpi.so.1", MPI, ("mpi", "", "")),
        ("libprotobuf.so.9", PROTOBUF, ("protobuf", "2.6", "")),
        ("libprotobuf.so.17", PROTOBUF, ("protobuf", "3.6", "")),
        ("libprotobuf.so.3.19.4.0", PROTOBUF, ("protobuf", "3.19.4", "")),
        ("libprotobuf.so.25.3.0", PROTOBUF, ("protobuf", "25.3", "")),
        ("libmpi.so.12", "int mpi_add;", None),
        ("libmpiP.so", "int PMPI_Init(); int MPI_Init() { return PMPI_Init(); }", None),
    ],
)
def test_a_library_is_known_by_its_content(tmp_path, soname, source, expected):
    found = identify(Disk(), library(tmp_path, soname, source))
    assert (found and (found.kind, found.version, found.vendor)) == expected


def test_a_library_that_is_cut_short_is_nothing(tmp_path):
    path = library(tmp_path, "libmpi.so.40", OPEN_MPI % "4.1.4")
    for size in (os.path.getsize(path) // 2, 20, 3, 0):
        os.truncate(path, size)
        assert identify(Disk(), path) is None


@pytest.mark.parametrize(
    "name", ["libvtkCommon.so.1", "libvte.so", "libmpi_helpers.so", "libmpfr.so.6", "libprotobuf-c.so.1", "opal",
             "mpirun.sh", "mpi_utils.h", "protoc-gen-go", "protoc-c", "libpmix.so.2"]
)  # fmt: skip
def test_similar_names_belong_to_no_copy(name):
    assert not signatures.ANY_BELONGING.fullmatch(name)


def test_a_mapped_file_is_found_by_its_name_or_its_folder(tmp_path):
    folder = tmp_path / os.fsdecode(b"a b\n\xff")
    folder.mkdir()
    (file := folder / "lib").write_bytes(b"x")
    (tmp_path / "link").symlink_to(file)
    assert mapped_by([str(folder)]) == []
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ):
        for path in (file, folder):
            assert [(found.pid, found.path) for found in mapped_by([str(path)])] == [(os.getpid(), str(file))]
        assert mapped_by([f"{tmp_path}/link", f"{tmp_path}/a"]) == []
