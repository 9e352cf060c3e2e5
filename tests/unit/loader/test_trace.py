import os
import shutil
from pathlib import Path

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._loader import trace

MAIN = "int main() {}"


def leaves_mark(mark):
    return f'#include <fcntl.h>\n__attribute__((constructor)) void run(void) {{ creat("{mark}", 0600); }}\n'


@pytest.fixture
def needy(cc):
    """A program that needs libq.so.1, and a copy of it that no search path names."""
    library = cc("lib/libq.so.1", "", "-shared", "-Wl,-soname,libq.so.1")
    return cc("program", MAIN, library), library


def test_a_missing_library_does_not_hide_the_others(needy):
    found = trace.libraries(needy[0])
    assert found.keys() == {"libq.so.1", "libc.so.6"}
    assert found["libq.so.1"] is None
    assert os.path.isfile(found["libc.so.6"])


def test_only_the_given_environment_counts(needy, monkeypatch):
    program, library = needy
    monkeypatch.setenv("LD_LIBRARY_PATH", os.path.dirname(library))
    assert trace.libraries(program)["libq.so.1"] is None
    assert trace.libraries(program, os.environ)["libq.so.1"] == library
    assert trace.lookup("libq.so.1") is None
    assert trace.lookup("libq.so.1", os.environ) == library


@pytest.mark.parametrize("name", ["a b", 'it\'s "q"', "new\nline", "x => y (0x1)", "{{ x }}", os.fsdecode(b"\xff")])
def test_odd_folder_names(needy, tmp_path, name):
    program, __ = needy
    folder = (tmp_path / "lib").rename(tmp_path / name)
    moved = shutil.move(program, folder)
    assert trace.libraries(moved, {"LD_LIBRARY_PATH": str(folder)})["libq.so.1"] == f"{folder}/libq.so.1"


def test_a_relative_path(needy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "libq.so.1" in trace.libraries("program")


def test_nothing_is_run_or_written(cc, tmp_path):
    mark = tmp_path / "mark"
    library = cc("libmark.so", leaves_mark(mark) + "unsigned la_version(unsigned v) { return v; }", "-shared")
    program = cc("program", leaves_mark(mark) + MAIN, library)
    env = {"LD_AUDIT": library, "LD_PRELOAD": library, "LD_DEBUG": "all", "LD_DEBUG_OUTPUT": str(mark)}
    assert trace.libraries(program, env)[library] == library
    with pytest.raises(Refusal, match="audit library"):
        trace.libraries(cc("audited", MAIN, f"-Wl,--audit,{library}"))
    interpreter = cc("interpreter", f'#include <fcntl.h>\nint main() {{ creat("{mark}", 0600); }}', "-static")
    assert "libc.so.6" in trace.libraries(cc("interpreted", MAIN, f"-Wl,-dynamic-linker,{interpreter}"))
    assert list(tmp_path.glob("mark*")) == []
    os.system(program)
    assert mark.exists()


def test_a_missing_interpreter_is_reported(cc):
    assert trace.libraries(cc("program", MAIN, "-Wl,-dynamic-linker,/no/ld.so"))["/no/ld.so"] is None


@pytest.mark.parametrize("kind", ["-static", "-static-pie"])
def test_a_static_program_needs_nothing(cc, kind):
    assert trace.libraries(cc("program", "void _start() {}", kind, "-nostdlib")) == {}


def test_what_the_loader_cannot_load_is_refused_with_the_cause(needy, tmp_path):
    program, library = needy
    whole = Path(program).read_bytes()
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "cut").write_bytes(whole[:3000])
    (tmp_path / "foreign").write_bytes(whole[:18] + bytes([21, 0]) + whole[20:])
    causes = {"missing": "does not exist", "script": "no ELF file", "cut": "cut short", "foreign": "built for ppc64"}
    for name, cause in causes.items():
        with pytest.raises(Refusal, match=cause):
            trace.libraries(str(tmp_path / name))
    for size, cause in [(3000, "cut short"), (10, "libq.so.1: file too short")]:
        os.truncate(library, size)
        with pytest.raises(Refusal, match=cause):
            trace.libraries(program, {"LD_LIBRARY_PATH": os.path.dirname(library)})
    with pytest.raises(Refusal, match="no user"):
        trace.libraries(program, user="no-such-user")
