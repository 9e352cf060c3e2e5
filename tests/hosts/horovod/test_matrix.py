"""Horovod beside each framework, from site to training steps on two ranks. Each row leaves its result for the docs."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.hosts import software
from tests.hosts.horovod import results
from tests.hosts.support import proven, variables

pytestmark = pytest.mark.long
TITLES = {"pytorch": "", "tensorflow": " with TensorFlow", "mxnet": " with MXNet"}
OWN = "/opt/own"


@dataclass
class Row:
    name: str
    wanted: dict = field(default_factory=dict)
    conda: tuple = ()  # what the user's own environment holds, if the row has one
    image: str = "bookworm"
    cmake: str = ""


def from_conda(pytorch, python, **more):
    """conda-forge has small CPU builds, and every Python."""
    old = pytorch.startswith(("1.", "2.1."))
    specs = (f"python={python}", f"pytorch={pytorch}=cpu_{'py' if pytorch < '2' else 'generic'}*", f"numpy{'<2' * old}")
    return Row(f"pytorch-{pytorch}-{python}", conda=specs, **more)


ROWS = [
    Row("tensorflow-2.22", {"frameworks": "tensorflow"}),
    Row("tensorflow-2.15", {"frameworks": "tensorflow", "tensorflow_version": "2.15.1"}),
    Row("tensorflow-and-pytorch", {"frameworks": "tensorflow,pytorch"}),
    Row("mxnet", {"frameworks": "mxnet"}),
    *(from_conda("1.13.1", python) for python in ("3.9", "3.10")),
    *(from_conda("2.1.2", python) for python in ("3.9", "3.10", "3.11")),
    *(from_conda("2.6.0", python) for python in ("3.9", "3.10", "3.11")),
    from_conda("2.6.0", "3.12", cmake="4"),
    Row("pytorch-2.13.0-3.10", conda=("python=3.10",)),
    Row("pytorch-2.13.0-3.11"),
    from_conda("2.13.0", "3.12"),
    Row("pytorch-2.16.0-3.11", {"pytorch_version": "2.16.0"}),
    Row("pytorch-2.16.0-3.12", {"pytorch_version": "2.16.0"}, conda=("python=3.12",), image="trixie"),
]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_it_trains(fleet_of, row):
    fleet = fleet_of([software.builder(row.image)], options=software.shared_ccache())
    if row.conda:
        software.conda_environment(fleet, "node1", OWN, *row.conda, owner="trainer")
    if row.cmake:
        software.conda_environment(fleet, "node1", "/opt/cmake", f"cmake={row.cmake}")
        fleet.root("node1", "ln -sf /opt/cmake/bin/cmake /usr/bin/cmake")
    chosen = variables(components="horovod", python_env=OWN if row.conda else "", **row.wanted)
    output = proven(fleet.playbook("rankzero.stack.site", *chosen))

    receipt = json.loads(fleet.root("node1", "cat /opt/rankzero/receipt.json"))
    frameworks = {name: receipt["versions"][name] for name in receipt["settings"]["frameworks"]}
    for name in frameworks:
        assert re.search(rf"Horovod training{TITLES[name]}: 2 ranks on 1 host, sum 3, weights", output)
    assert "[ ] Gloo" in fleet.ssh("node1", "horovodrun --check-build").stdout
    if "tensorflow" in frameworks:
        fleet.root("node1", "cat > /tmp/fit.py", stdin=Path(__file__).with_name("keras_fit.py").read_bytes())
        fitted = fleet.ssh("node1", "horovodrun -np 2 python /tmp/fit.py")
        assert fitted.stdout.count("in step with the other rank") == 2, fitted
    results.record(
        row.name,
        frameworks=frameworks,
        origin="conda-forge" if row.conda[1:] else "wheel",
        python=receipt["versions"]["python"],
        numpy=fleet.ssh("node1", "python -c 'import numpy; print(numpy.__version__)'").stdout.strip(),
        gcc=fleet.root("node1", "gcc -dumpversion"),
        cmake=fleet.root("node1", "cmake --version").split()[2],
    )
    fleet.down()
