import json

import pytest

from plugins.module_utils._packages import built_for
from plugins.module_utils._system.disk import Disk


def found(tmp_path, torch, files):
    site = tmp_path / "env/lib/python3.11/site-packages"
    for name, text in {f"torch-{torch}.dist-info/METADATA": "", **files}.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    return [str(each) for each in built_for.mismatches(Disk(), built_for.sites(Disk(), str(tmp_path / "env")))]


HOROVOD = {
    "horovod-0.28.1.dist-info/METADATA": "",
    "horovod/metadata.json": '{"pytorch": "2.6.0+cpu", "dummy": "none"}',
}
BACKEND = {
    "torch_mpi-1.dist-info/METADATA": "",
    "torch_mpi/build.json": json.dumps({"torch": {"version": "2.6.0+cpu"}}),
}
VISION = {
    "torchvision-0.21.0.dist-info/METADATA": "Requires-Dist: torch (==2.6.0)\n",
    "torchvision-0.21.0.dist-info/RECORD": "torchvision/_C.so,sha256=x,1\n",
}


@pytest.mark.parametrize("files", [HOROVOD, BACKEND, VISION])
def test_each_kind_of_record(tmp_path, files):
    assert found(tmp_path / "same", "2.6.0", files) == []
    (message,) = found(tmp_path / "other", "2.13.0+cpu", files)
    assert "was built for PyTorch 2.6.0" in message
    assert message.endswith("but PyTorch is 2.13.0+cpu.")


def test_another_build_of_the_same_release(tmp_path):
    assert len(found(tmp_path, "2.6.0+cu124", HOROVOD)) == 1


def test_pure_python_and_damaged_records_are_not_blamed(tmp_path):
    files = {**VISION, "torchvision-0.21.0.dist-info/RECORD": "a.py,,\n", **HOROVOD, "horovod/metadata.json": "[1"}
    assert found(tmp_path, "2.13.0", files) == []
