import os

from plugins.module_utils._scan import binaries
from plugins.module_utils._system import elf

ELF = b"\x7fELF"


def put(path, content, mode=0o644):
    path.write_bytes(content)
    path.chmod(mode)
    return str(path)


def test_programs_and_plugins_are_found_among_data_of_which_little_is_opened(tmp_path, monkeypatch):
    data = [put(tmp_path / name, b"data") for number in range(100) for name in (f"{number}.mpi", f"frame.{number}")]
    found = [put(tmp_path / name, ELF, 0o700) for name in ("cp2k.popt", "solver-1.2", "sim.mpi", "a.out")]
    found += [put(tmp_path / name, ELF) for name in ("libring.so.1", "ring.mexa64")]
    script = put(tmp_path / "run", b"#!/bin/sh\n", 0o755)
    os.mkfifo(tmp_path / "pipe", 0o755)
    opened, has_magic = [], elf.has_magic
    monkeypatch.setattr(elf, "has_magic", lambda path: opened.append(path) or has_magic(path))
    assert list(binaries.among([*data, *found, script, f"{tmp_path}/pipe", f"{tmp_path}/gone"])) == found
    assert len(set(opened) & set(data)) == 2 * binaries.SAMPLE
