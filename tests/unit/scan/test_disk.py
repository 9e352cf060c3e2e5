"""The mount tables here are stand-ins; tests/hosts/scan has a mount that really hangs."""

import os

import pytest

from plugins.module_utils._packages.conda import Conda
from plugins.module_utils._packages.pip import Pip
from plugins.module_utils._system import disk as module
from plugins.module_utils._system import mounts
from plugins.module_utils._system.disk import Disk


@pytest.fixture
def mounted(tmp_path, monkeypatch):
    def disk(*points):
        rows = (f"1 1 0:1 /export {tmp_path}/{point} rw shared:1 - {kind} server:/ rw\n" for point, kind in points)
        (tmp_path / "table").write_text("".join(rows))
        monkeypatch.setattr(mounts, "TABLE", str(tmp_path / "table"))
        return Disk()

    return disk


def test_links_resolve_as_the_kernel_does_and_loops_end(tmp_path, mounted):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "link").symlink_to("a/b")
    (tmp_path / "loop").symlink_to("loop/x")
    disk = mounted()
    assert disk.resolve(f"{tmp_path}//link/../b/.") == f"{tmp_path}/a/b"
    assert disk.resolve(f"{tmp_path}/link" + "/../b" * 3000) == f"{tmp_path}/a/b"
    assert [disk.resolve(path) for path in (f"{tmp_path}/loop", f"{tmp_path}/none", "relative", "/a\0")] == [None] * 4


def test_only_regular_files_are_read(tmp_path, mounted):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "file").write_bytes(b"content")
    disk = mounted()
    assert [disk.read(f"{tmp_path}/{name}", 4) for name in ("pipe", "file", ".")] == [b"", b"cont", b""]


def test_an_automount_is_entered_only_where_it_is_mounted_already(tmp_path, mounted):
    for name in ("auto/asleep", "auto/awake", "direct/x"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "link").symlink_to("auto/asleep")
    disk = mounted(("auto", "autofs"), ("auto/awake", "ext4"), ("direct", "autofs"), ("direct", "ext4"))
    assert disk.resolve(f"{tmp_path}/link") is None
    assert disk.names(f"{tmp_path}/auto") == []
    assert disk.skipped == {f"{tmp_path}/auto": "an automount"}
    assert disk.folder(f"{tmp_path}/auto/awake") and disk.names(f"{tmp_path}/direct") == ["x"]


def test_a_file_on_a_server_has_one_name_for_all_hosts(tmp_path, mounted):
    (tmp_path / "my share/local").mkdir(parents=True)
    disk = mounted((r"my\040share", "nfs4"), (r"my\040share/local", "xfs"))
    assert disk.on_server(f"{tmp_path}/my share/mpi") == "server:/export/mpi"
    assert disk.on_server(f"{tmp_path}/my share/local/mpi") == disk.on_server(f"{tmp_path}/other") == ""


def test_a_folder_past_the_limit_is_reported(tmp_path, mounted, monkeypatch):
    monkeypatch.setattr(module, "MOST_ENTRIES", 1)
    (tmp_path / "second").touch()
    disk = mounted()
    assert disk.names(str(tmp_path)) == []
    assert disk.skipped == {str(tmp_path): "more than 1 entries"}


def test_damaged_conda_records_do_not_hide_the_good_ones(tmp_path, mounted):
    records = tmp_path / "conda-meta"
    records.mkdir()
    os.mkfifo(records / "pipe-1-0.json")
    (records / "cut-1-0.json").write_text('{"files": ["lib/a", "li')
    (records / "odd-1-0.json").write_text('{"files": [1, null, "../x"], "depends": [[], "open-mpi >=4", "absent"]}')
    (records / "open-mpi-4.1-h_0.json").write_text('{"files": ["lib/libmpi.so"], "depends": []}')
    (records / "pinned").write_text("# why\r\nconda-forge::open-mpi ==4.1\r\n")
    disk = mounted()
    conda = Conda(disk, str(tmp_path))
    assert conda.owners([f"{tmp_path}/lib/libmpi.so", f"{tmp_path}/lib/a"]) == {f"{tmp_path}/lib/libmpi.so": "open-mpi"}
    assert conda.packages()["odd"].requires == (("open-mpi",),)
    assert conda.packages()["open-mpi"].protection == "pinned"
    assert list(disk.skipped) == [f"{records}/cut-1-0.json"]


def test_pip_records(tmp_path, mounted):
    site = tmp_path / "lib/python3/site-packages"
    for name, installer, record, needs in [
        ("My_MPI-1.0", "pip", '"../../a,b.so",,\r\n../../libmpi.so.12,sha256=x,1\r\n', ""),
        ("solver-2", "uv", "solver/_core.so,,\nsolver/x.mpi,,\nsolver/x.py,,\n", "Requires-Dist: my.mpi (>=1)\n"),
        ("optional-1", "pip", "", "Requires-Dist: my-mpi; extra == 'mpi'\n"),
        ("theirs-1", "conda", "../../theirs.so,,\n", ""),
    ]:
        (info := site / f"{name}.dist-info").mkdir(parents=True)
        for file, text in {"INSTALLER": installer, "RECORD": record, "METADATA": f"Name: x\n{needs}"}.items():
            (info / file).write_text(text)
    pip = Pip(mounted(), str(site))
    ours = [f"{tmp_path}/lib/a,b.so", f"{tmp_path}/lib/libmpi.so.12"]
    assert pip.owners([*ours, f"{tmp_path}/lib/theirs.so"]) == dict.fromkeys(ours, "my-mpi")
    assert pip.compiled() == [*ours, f"{site}/solver/_core.so", f"{site}/solver/x.mpi"]
    assert {name: p.requires for name, p in pip.packages().items() if p.requires} == {"solver": (("my-mpi",),)}
