"""Every example that ansible-doc shows, run on one host in an order that a user might take."""

import json

import pytest

from lab import images
from lab.fleet import COLLECTIONS
from tests.hosts import collection, software

pytestmark = pytest.mark.long

# They compile for minutes or download HPC-X, which other scenarios do.
ONLY_PLANNED = ("role horovod", "role hpcx", "role protobuf", "role pytorch_mpi", "role torchvision")
FIRST = ("module switch", "module restore", "role pipeline", "role toolchain", "role rollback")
LAST = ("role restore",)
# What the examples name. Open MPI's wheel stands in for AWS's build, and is adopted while MPICH is active.
FILES = """
mkdir -p /home/ubuntu /opt/mpich/lib /opt/amazon; cp /bin/true /home/ubuntu/allreduce
cp -a /usr/local/mpi /opt/amazon/openmpi
echo 'a.c:1:10: fatal error: mpi.h: No such file or directory' >/home/ubuntu/horovod-build.log
"""


def test_they_run(fleet_of, tmp_path):
    fleet = fleet_of([images.polluted()], options=software.shared_ccache(), variables={"rankzero_components": []})
    fleet.root("node1", FILES)
    examples, seen = collection.examples(ANSIBLE_COLLECTIONS_PATH=str(COLLECTIONS)), set()
    for name in (*FIRST, *sorted(examples.keys() - {*FIRST, *LAST}), *LAST):
        if (text := json.dumps(examples[name])) not in seen:
            seen.add(text)
            (tmp_path / "example.json").write_text(text)
            done = fleet.playbook(str(tmp_path / "example.json"), *["--check"] * (name in ONLY_PLANNED))
            assert done.returncode == 0, f"{name}\n{done.stdout}{done.stderr}"
            assert "WARNING" not in done.stderr, f"{name}\n{done.stderr}"
