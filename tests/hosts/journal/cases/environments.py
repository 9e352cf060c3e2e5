import glob
import json
import os
import shutil
from pathlib import Path

import pytest

from plugins.module_utils._journal import restoration
from plugins.module_utils._model.changes import Removal
from tests.hosts.journal.cases import kit
from tests.hosts.journal.cases.kit import HOME, put, refused, restore, sh, switch


def conda(root):
    sh(f"cp -a /software/conda {root}; chown -R trainer: {root}")
    return Removal("conda", ["libprotobuf"], root)


def conda_list(root):
    listing = json.loads(sh(f"HOME=/tmp /software/micromamba list --json --prefix {root}"))
    return {package["name"] for package in (listing["packages"] if isinstance(listing, dict) else listing)}


@pytest.mark.parametrize("root", [f"{HOME}/conda", "/mnt/elsewhere/conda"])
def test_a_conda_package_leaves_and_comes_back(root):
    removal = conda(root)
    names = conda_list(root)
    with kit.unchanged():
        switch([removal])
        assert conda_list(root) == names - {"libprotobuf"} != names
        assert sh(f"find {root} -iname '*protobuf*' -o -name 'protoc*'") == ""
        assert not switch([removal]).changed
        assert restore().remarks == []
    assert sh(f"{root}/bin/protoc --version").startswith("libprotoc")
    shutil.rmtree(root)


def test_an_environment_that_moved_on_is_reported():
    root = f"{HOME}/conda"
    switch([conda(root)])
    newer = put(f"{root}/conda-meta/libprotobuf-99-0.json", "{}")
    with kit.unchanged():
        assert "libprotobuf-99-0.json has been installed since" in restoration.restore().problems[0]
    os.unlink(newer)
    sh(f"HOME=/tmp /software/micromamba remove --offline --yes --force --prefix {root} libabseil")
    assert "libabseil changed while libprotobuf was away" in restore().remarks[0]


def test_pip_packages_leave_and_come_back():
    root = f"{HOME}/venv"
    sh(f"python3 -m venv --without-pip {root}")
    pip = f"{root}/bin/python {glob.glob('/usr/share/python-wheels/pip-*.whl')[0]}/pip"
    sh(f"{pip} install --no-index --no-compile /software/*.whl; chown -R trainer: {root}")
    (site,) = glob.glob(f"{root}/lib/python3*/site-packages")
    sh(f"python3 -m compileall -q {site}/mpi4py/__init__.py")
    with kit.unchanged():
        switch([Removal("pip", ["MPICH", "mpi4py"], site)])
        assert (sh(f"{pip} freeze"), os.listdir(site)) == ("", [])
        assert sh(f"find {root} -name 'libmpi*' -o -name 'mpiexec*'") == ""
        restore()
    assert sh(f"{pip} freeze | cut -d ' ' -f 1").split() == ["mpi4py", "mpich"]


def test_an_owner_cannot_steer_the_purge():
    root = f"{HOME}/conda"
    removal = conda(root)
    record = Path(glob.glob(f"{root}/conda-meta/libprotobuf-*.json")[0])
    honest = record.read_text()
    put("/srv/precious/file")
    put(f"{root}/roots-own/file")
    sh(f"runuser -u trainer -- ln -s /srv/precious {root}/door")
    for name in ("../../../srv/precious/file", "/srv/precious/file", "door/file", "roots-own/file"):
        record.write_text(json.dumps({"files": [name]}))
        with refused("is not trusted|is refused"):
            switch([removal])
    for damaged in ("", "[]", '{"files": [1]}'):
        record.write_text(damaged)
        with refused("cannot be read"):
            switch([removal])

    record.write_text(honest)
    sh(f"cp -a /software/conda /srv/roots; runuser -u trainer -- sh -c 'mv {root} {root}2; ln -s /srv/roots {root}'")
    with refused("belongs to user"):
        switch([removal])


def test_an_owner_cannot_steer_the_restore():
    root = f"{HOME}/conda"
    removal = conda(root)
    os.mkdir("/srv/precious")
    with kit.unchanged():
        switch([removal])
        sh(f"cd {root}; runuser -u trainer -- sh -c 'mv lib lib.real; ln -s /srv/precious lib'")
        with kit.unchanged():
            assert f"{root}/lib now leads through a link" in restoration.restore().problems[0]
        sh(f"cd {root}; rm lib; mv lib.real lib")
        restore()
