"""prune goes by the seals. The prefix is a real one in a temporary folder, with a journal of its own."""

import base64
import hashlib
import json
import os
import time

import pytest

from plugins.module_utils._base import formats
from plugins.module_utils._journal import journal_files, operation
from plugins.module_utils._prefix import environment_damage, pruning, trees


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """The generation `old` has a library and a Python environment, and `new` is active."""
    for module in (journal_files, operation):
        monkeypatch.setattr(module, "FOLDER", str(tmp_path / "state"))
    packages = [f"{tmp_path}/pkgs/{name}" for name in ("mpich-1", "python-1")]
    contents = {
        "pkgs/mpich-1/lib/libmpi.so": "library",
        "pkgs/python-1/pyvenv.cfg": "watched",
        "pkgs/python-1/lib/six.py": "not watched",
        "generations/old/contents.json": formats.dumps({"packages": packages}),
        "generations/new/contents.json": formats.dumps({"packages": []}),
        "receipt.json": formats.dumps({"generation": f"{tmp_path}/generations/new", "previous": None}),
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for tree in tmp_path.glob("[pg]*/*"):
        trees.seal(str(tree), [file for file in tree.rglob("*") if file.name != "six.py"])
    return tmp_path


def pruned(prefix):
    return pruning.prune(str(prefix), {}, check_mode=False)["pruned"]


def forget_digests(tree):
    """As release 0.2 sealed it."""
    seal = tree / ".rankzero.json"
    seal.write_text(formats.dumps({"files": json.loads(seal.read_text())["files"]}))


def test_what_we_made_goes_with_pythons_caches_and_ldconfigs_links(prefix):
    for name in ("pkgs/python-1/lib/__pycache__", "generations/old/loader"):
        (prefix / name).mkdir()
    (prefix / "pkgs/python-1/lib/__pycache__/six.cpython-311.pyc").write_text("cache")
    (prefix / "generations/old/loader/libmpich.so.12").symlink_to("libmpi.so.12")
    assert pruned(prefix) == ["old"]
    assert os.listdir(prefix / "pkgs") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pkgs/python-1/lib/mine/__init__.py", "added"),
        ("pkgs/python-1/lib/__pycache__/notes.txt", "added"),
        ("pkgs/python-1/lib/six.py", "NOT WATCHED"),
        ("pkgs/mpich-1/lib/libmpi.so", "LIBRARY"),
        ("generations/old/my-job.sh", "added"),
    ],
)
def test_a_users_file_stays_whatever_its_date_and_size(prefix, name, text):
    (prefix / name).parent.mkdir(exist_ok=True)
    (prefix / name).write_text(text)
    os.utime(prefix / name, (0, 0))
    assert (pruned(prefix), (prefix / name).read_text()) == ([], text)


def test_a_users_link_to_a_folder_stays(prefix):
    (prefix / "pkgs/python-1/lib/project").symlink_to(prefix / "generations")
    assert pruned(prefix) == []


def test_without_digests_an_environment_stays(prefix):
    forget_digests(prefix / "pkgs/python-1")
    assert "no full record" in pruning.prune(str(prefix), {}, check_mode=False)["kept"]["old"]


def test_without_digests_an_edit_of_the_same_size_stays(prefix):
    forget_digests(prefix / "pkgs/mpich-1")
    assert pruning.prune(str(prefix), {}, check_mode=True)["pruned"] == ["old"]
    time.sleep(0.02)  # the kernel's clock for files ticks more slowly
    (prefix / "pkgs/mpich-1/lib/libmpi.so").write_text("LIBRARY")
    assert pruned(prefix) == []


def test_pips_record_shows_zeros_in_any_file_of_an_environment(tmp_path):
    site = tmp_path / "lib/python3.11/site-packages"
    (site / "six-1.dist-info").mkdir(parents=True)
    (site / "six.py").write_bytes(b"code")
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"code").digest()).decode().rstrip("=")
    record = site / "six-1.dist-info/RECORD"
    record.write_text(f"six.py,sha256={digest},4\r\nsix-1.dist-info/RECORD,,\r\n")
    assert environment_damage.damage(str(tmp_path)) == []
    for file in (site / "six.py", record):
        file.write_bytes(bytes(file.stat().st_size))
        assert environment_damage.damage(str(tmp_path)) == [f"{file} was changed"]
