"""What AWS's images and Ubuntu 24.04 have, made on Debian as stand-ins."""

from lab import images
from tests.hosts import software
from tests.hosts.loader.direct import MOUNTS
from tests.hosts.scan.scanner import Scanner, plan_of, removed
from tests.hosts.support import changes

SPEC = """
Name: {name}
Version: 1
Release: 1
Summary: Debian's Open MPI
License: BSD
AutoReqProv: no
Provides: libmpi.so.40()(64bit)
Requires: libmpi.so.40()(64bit)
%define __spec_install_post %{{nil}}
%define _buildshell /bin/bash
%define _build_id_links none
%description
%install
install -D -t %{{buildroot}}{prefix}/lib64 /usr/lib/*/lib{{mpi,open-pal,open-rte}}.so.40
install -D /usr/bin/orterun %{{buildroot}}{prefix}/bin/mpirun
%files
{prefix}
"""


def test_two_packaged_open_mpis_with_one_soname_do_not_need_each_other(fleet_of):
    fleet = fleet_of([software.crowded()], options=MOUNTS)
    fleet.root("node1", "echo '%_dbpath /var/lib/rpm' | install -D -m 644 /dev/stdin /etc/rpm/macros.database")
    for name, prefix in (("openmpi40-aws", "/opt/amazon/openmpi"), ("openmpi50-aws", "/opt/amazon/openmpi5")):
        build = "cat > /srv/spec; rpmbuild --quiet -bb --define '_topdir /var/tmp/rpm' /srv/spec"
        fleet.root("node1", build, stdin=SPEC.format(name=name, prefix=prefix).encode())
    fleet.root(
        "node1",
        "rpm --install /var/tmp/rpm/RPMS/*/*; echo /opt/amazon/openmpi5/lib64 > /etc/ld.so.conf.d/5.conf; ldconfig",
    )
    scan = Scanner(fleet).scan()
    plan = plan_of(scan, chosen_folder="/opt/amazon/openmpi")
    assert "libmpi.so.40" not in plan.needed_sonames, "\n".join(map(str, plan.decisions))  # else the plan refuses
    plan = plan_of(scan, chosen_folder="/opt/amazon/openmpi", remove=["/opt/amazon/openmpi5"])
    assert removed(plan, "rpm") == {"openmpi50-aws"}


def test_an_sshd_that_a_socket_starts_has_no_folder_in_run_yet(fleet_of):
    """Ansible's shared connection stands in for one that needs no sshd, such as SSM."""
    fleet = fleet_of([images.base()] * 2, variables={"rankzero_components": []})
    changes(fleet.playbook("rankzero.stack.site", "--tags=plan"))
    fleet.root("node2", "rmdir /run/sshd; ! sshd -T")
    done = fleet.playbook("rankzero.stack.site", "--tags=plan")
    assert changes(done) == 0
    assert "let trainer log in from node2" in done.stdout
