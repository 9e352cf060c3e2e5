import json

import pytest

from lab import images


@pytest.fixture(scope="module")
def pair(fleet_of):
    """Two polluted hosts, set to MPI alone."""
    return fleet_of([images.polluted()] * 2, variables={"rankzero_components": []})


@pytest.fixture
def with_host_variables(tmp_path):
    """The arguments that add a second inventory: with_host_variables(node2={...})."""

    def write(**hosts):
        (tmp_path / "more.json").write_text(json.dumps({"mpi_cluster": {"hosts": hosts}}))
        return ["-i", str(tmp_path / "more.json")]

    return write
