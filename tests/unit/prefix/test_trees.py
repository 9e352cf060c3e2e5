import io
import tarfile

import pytest

from plugins.module_utils._base import digests, formats
from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._prefix import trees, unpack


@pytest.fixture
def install(tmp_path):
    tree = tmp_path / "prefix/pkgs/a-1"
    tree.parent.mkdir(parents=True)

    def run(*members, sha256=None):
        """A member is (name, bytes) for a file, or (name, str) for a link."""
        with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as tar:
            for name, content in members:
                member = tarfile.TarInfo(name)
                member.mode, member.uid = 0o6777, 1234
                if isinstance(content, str):
                    member.type, member.linkname = tarfile.SYMTYPE, content
                    tar.addfile(member)
                else:
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
        return unpack.install(str(tmp_path / "a.tar.gz"), sha256 or digests.of_file(tmp_path / "a.tar.gz"), str(tree))

    run.tree = tree
    return run


def test_an_artifact_is_unpacked_once_and_without_special_modes(install):
    members = [("bin/tool", b"x"), ("bin/alias", "tool")]
    assert (install(*members), install(*members)) == (True, False)
    assert (install.tree / "bin/alias").stat().st_mode & 0o7777 == 0o755


def test_a_damaged_tree_is_noticed_replaced_and_kept(install):
    members = [("lib/a.so", b"library"), ("lib/b.so", b"library")]
    install(*members)
    (install.tree / "lib/a.so").unlink()
    (install.tree / "lib/b.so").write_text("my own build")
    assert trees.damage(str(install.tree)) == [
        f"{install.tree}/lib/a.so is missing",
        f"{install.tree}/lib/b.so was changed",
    ]
    assert install(*members)
    assert trees.damage(str(install.tree)) == []
    assert [file.read_text() for file in install.tree.parents[1].glob("damaged/*/a-1/lib/b.so")] == ["my own build"]


@pytest.mark.parametrize("way_out", ["dots", "absolute", "through a link", "onto a link"])
def test_an_artifact_cannot_write_outside_its_folder(install, tmp_path, way_out):
    members = {
        "dots": [("../../../../out", b"x")],
        "absolute": [(f"{tmp_path}/out", b"x")],
        "through a link": [("door", str(tmp_path)), ("door/out", b"x")],
        "onto a link": [("door", f"{tmp_path}/out"), ("door", b"x")],
    }
    with pytest.raises(Refusal, match="not safe to unpack"):
        install(*members[way_out])
    assert not (tmp_path / "out").exists()
    assert list(install.tree.parent.iterdir()) == []


def test_an_artifact_that_arrived_damaged(install):
    with pytest.raises(Refusal, match="arrived damaged"):
        install(("a", b"x"), sha256="0" * 64)


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 2}', "newer release"), ('{"form', "cannot be read"), ("[]", "cannot be read")]
)
def test_a_document_that_this_release_cannot_read(tmp_path, text, message):
    (tmp_path / "receipt.json").write_text(text)
    with pytest.raises(Refusal, match=message):
        formats.load(tmp_path / "receipt.json")
