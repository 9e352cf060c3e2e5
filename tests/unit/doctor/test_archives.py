import os
import subprocess

import pytest

from plugins.module_utils._doctor.archives import relocation_against_pic

SOURCES = {
    "global data": "int count; int get(void) { return count; }",
    "foreign data": "extern int count; int get(void) { return count; }",
    "hidden data": '__attribute__((visibility("hidden"))) int count; int get(void) { return count; }',
    "thread's data": "static __thread int count; int next(void) { return count++; }",
    "a string": 'const char *name(void) { return "x"; }',
    "a call": "int other(void); int get(void) { return other() + 1; }",
}


def archive_of(folder, source, flag):
    """The object comes second, behind a member of odd size with a long name."""
    (folder / "a-note-with-a-long-name.txt").write_text("odd")
    compiler = ["gcc", "-g", "-O1", flag, "-c", "-x", "c", "-", "-o", "code.o"]
    subprocess.run(compiler, input=source, text=True, cwd=folder, check=True)
    subprocess.run(["ar", "rcs", "lib.a", "a-note-with-a-long-name.txt", "code.o"], cwd=folder, check=True)
    return str(folder / "lib.a")


@pytest.mark.parametrize("flag", ["-fPIC", "-fPIE", "-fno-pic"])
@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_the_verdict_is_the_linkers(tmp_path, source, flag):
    archive = archive_of(tmp_path, source, flag)
    linked = subprocess.run(["ld", "-shared", "-z", "text", "code.o"], cwd=tmp_path, capture_output=True, check=False)
    relocation = relocation_against_pic(archive)
    assert (relocation is None) == (linked.returncode == 0)
    assert relocation is None or relocation.encode() in linked.stderr


def test_a_damaged_archive_never_raises(tmp_path):
    archive = archive_of(tmp_path, SOURCES["global data"], "-fno-pic")
    assert relocation_against_pic(archive)
    for size in range(os.path.getsize(archive) - 1000, -1, -13):
        os.truncate(archive, size)
        assert relocation_against_pic(archive) is None
    assert relocation_against_pic(str(tmp_path)) is None
