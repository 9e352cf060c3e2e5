"""The less common ways to a Python environment. Each takes several minutes."""

import os
import signal
import subprocess
from dataclasses import asdict

import pytest

from lab import images
from lab.fleet import ansible_environment
from plugins.plugin_utils._versions import catalog
from tests.hosts.support import changes, module

pytestmark = pytest.mark.long
SITE = "rankzero.stack.site"
PYTHON_3_11_2 = "2411c74bda5bbcfcddaf4531f66d1adc73f247f529aee981b029513aefdbf849"


def test_the_torchvision_wheel_that_matches(fleet_of, tmp_path):
    fleet = fleet_of([images.base()], variables={"rankzero_pytorch_version": "2.14.1", "rankzero_store": str(tmp_path)})
    done = fleet.playbook(SITE, "-e", "rankzero_components=torchvision,pytorch_mpi")
    assert "torchvision nms: 2 ranks on 1 host" in done.stdout, done.stdout
    assert "DDP training over MPI: 2 ranks on 1 host" in done.stdout
    assert "torchvision 0.29.1" in done.stdout
    assert "build torchvision" not in done.stdout


def test_debian_13_with_python_and_torchvision_compiled_and_a_build_rejoined(fleet_of, tmp_path):
    """The Python source is the one that Debian 12 serves. No torchvision 0.21 wheel fits PyTorch 2.13."""
    source = asdict(catalog.cpython("3.11.2", PYTHON_3_11_2))
    fetched = module(fleet_of([images.base()]), "node1", "source", source=source, store=str(tmp_path), mirror="")
    assert fetched["changed"], fetched
    variables = {
        "rankzero_components": ["torchvision"],
        "rankzero_python_version": "3.11.2",
        "rankzero_python_sha256": PYTHON_3_11_2,
        "rankzero_torchvision_version": "0.21.0",
        "rankzero_store": str(tmp_path),
    }
    fleet = fleet_of([images.base("trixie")], variables=variables)

    command = ["ansible-playbook", "-i", fleet.inventory, SITE]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=ansible_environment(), text=True, start_new_session=True, **streams) as first:
        assert any(line.startswith("node1: cpython: ") for line in first.stdout)
        os.killpg(first.pid, signal.SIGINT)
    fleet.root("node1", "for log in /var/cache/rankzero/builds/cpython-*/build.log; do echo 'same job' >> $log; done")

    done = fleet.playbook(SITE)
    assert "torchvision nms: 2 ranks on 1 host" in done.stdout, done.stdout
    assert "build torchvision-" in done.stdout
    assert "same job" in next(tmp_path.glob("logs/cpython-*")).read_text()
    assert fleet.ssh("node1", "python --version").stdout == "Python 3.11.2\n"
    assert changes(fleet.playbook(SITE, "--skip-tags=proof")) == 0
