import os
import platform
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._system import elf


def test_a_library_is_described_as_it_was_linked(cc):
    long_folder = "/" + "x" * 400
    source = "int theirs(void); int ours(void) { return theirs(); } static int hidden;"
    path = cc(
        "lib.so", source, "-shared", "-lm", f"-Wl,-soname,libq.so.3,--enable-new-dtags,-rpath,$ORIGIN:{long_folder}"
    )
    described = elf.read(path)
    assert (described.soname, described.arch, described.interpreter) == ("libq.so.3", platform.machine(), None)
    assert (described.rpath, described.runpath) == ((), ("$ORIGIN", long_folder))
    assert described.needed == ("libm.so.6", "libc.so.6")
    symbols = elf.symbols(path)
    assert {"ours", "theirs", "hidden"} & symbols.defined == {"ours"}
    assert {"ours", "theirs", "hidden"} & symbols.undefined == {"theirs"}


@pytest.mark.parametrize("position", ["-pie", "-no-pie"])
def test_a_program_has_an_interpreter_and_its_rpath(cc, position):
    described = elf.read(cc("program", "int main() {}", position, "-Wl,--disable-new-dtags,-rpath,/a b"))
    assert os.path.exists(described.interpreter)
    assert (described.soname, described.rpath, described.runpath) == (None, ("/a b",), ())


def test_a_static_program_is_not_dynamic(cc):
    described = elf.read(cc("program", "void _start() {}", "-static", "-nostdlib"))
    assert (described.is_dynamic, described.needed, described.interpreter) == (False, (), None)


@pytest.mark.parametrize("program", ["bash", "ls", "gcc", "readelf"])
def test_system_programs_agree_with_readelf(program):
    path = shutil.which(program)
    listing = subprocess.run(["readelf", "-d", path], capture_output=True, text=True, check=True).stdout
    assert list(elf.read(path).needed) == re.findall(r"\(NEEDED\).*\[(.*)\]", listing) != []


@pytest.mark.parametrize(("order", "machine", "arch"), [("<", 3, "i386"), (">", 20, "ppc")])
def test_32_bit_files_of_either_byte_order(tmp_path, order, machine, arch):
    strings = b"\0libtwin.so.1\0libc.so.6\0"
    dynamic = struct.pack(f"{order}8I", 5, 0x1000 + 148, 14, 1, 1, 14, 0, 0)
    ident = b"\x7fELF\x01" + (b"\x01" if order == "<" else b"\x02") + b"\x01" + bytes(9)
    header = ident + struct.pack(f"{order}HH5I6H", 3, machine, 1, 0, 52, 0, 0, 52, 32, 2, 40, 0, 0)
    size = 148 + len(strings)
    segments = struct.pack(f"{order}16I", 1, 0, 0x1000, 0, size, size, 4, 1, 2, 116, 0x1000 + 116, 0, 32, 32, 4, 1)
    (tmp_path / "twin").write_bytes(header + segments + dynamic + strings)
    described = elf.read(str(tmp_path / "twin"))
    assert (described.bits, described.arch) == (32, arch)
    assert (described.soname, described.needed) == ("libtwin.so.1", ("libc.so.6",))


def test_what_is_no_elf_file_reads_as_none(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "script").write_text("GROUP ( libc.so.6 )\n")
    (tmp_path / "loop").symlink_to("loop")
    os.mkfifo(tmp_path / "fifo")
    for name in ["empty", "script", "loop", "fifo", "missing", "."]:
        assert elf.read(str(tmp_path / name)) is None
        assert elf.symbols(str(tmp_path / name)).defined == frozenset()


def test_a_file_cut_anywhere_reads_as_none(cc):
    path = cc("lib.so", "int x;", "-shared")
    for size in range(os.path.getsize(path) - 1, -1, -37):
        os.truncate(path, size)
        assert elf.read(path) is None


def test_damage_never_raises(cc):
    path = Path(cc("lib.so", "int x;", "-shared", "-Wl,-soname,libx.so,-z,noseparate-code,-z,norelro", "-s"))
    whole, chance, outcomes = path.read_bytes(), random.Random(1), set()
    for __ in range(1500):
        damaged = bytearray(whole)
        for __ in range(8):
            damaged[chance.randrange(len(whole))] = chance.choice([0, 1, 0x7F, 0xFF])
        path.write_bytes(damaged)
        elf.symbols(str(path))
        outcomes.add(elf.read(str(path)) is None)
    assert outcomes == {True, False}
