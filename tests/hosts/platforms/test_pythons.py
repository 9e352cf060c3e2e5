"""The hosts' modules under Python 3.9, which Red Hat's family has, and 3.14, which Ubuntu 26.04 has."""

import pytest

from lab import images
from tests.hosts import manifest, software
from tests.hosts.support import changes

PREFIX = "/opt/python"


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_site_verify_doctor_and_restore(fleet_of, tmp_path, version):
    variables = {
        "ansible_python_interpreter": f"{PREFIX}/bin/python{version}",
        "rankzero_components": [],
        "rankzero_store": str(tmp_path),  # empty, so that the build jobs run too
    }
    fleet = fleet_of([images.polluted()] * 2, variables=variables)
    for host in ("node1", "node2"):
        software.conda_environment(fleet, host, PREFIX, f"python={version}")
    before = manifest.take(fleet, "node1")

    assert "libmpi.so.40" in fleet.playbook("rankzero.stack.doctor").stdout
    site = fleet.playbook("rankzero.stack.site")
    assert changes(site) > 0
    assert "Result: proven." in site.stdout
    verify = fleet.playbook("rankzero.stack.verify")
    assert changes(verify) == 0
    assert "Result: proven." in verify.stdout
    doctor = fleet.playbook("rankzero.stack.doctor")
    assert changes(doctor) == 0
    assert "/opt/rankzero" in doctor.stdout
    assert changes(fleet.playbook("rankzero.stack.restore")) > 0
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []
