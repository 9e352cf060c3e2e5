"""Debian's rpm and dnf with real rpm files stand in for a Red Hat host."""

import fcntl
import os
import subprocess
import sys

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._journal import restoration
from plugins.module_utils._journal.preparation import missing_packages, prepare
from plugins.module_utils._model.changes import Removal
from tests.hosts.journal.cases import kit
from tests.hosts.journal.cases.kit import refused, restore, rpm, sh, switch


def test_packages_leave_the_database_and_come_back_exactly():
    removal = kit.install_tiny_rpms()
    sh("echo edit >>/etc/rmpi.conf; chmod 600 /opt/rmpi/bin/cc; rm /opt/rmpi/doc; touch /opt/rlib/unowned")
    verification = sh("rpm --verify --all || true")
    with kit.unchanged():
        with refused("rlib is needed by"):
            switch([Removal("rpm", ["rlib"])])
        assert switch([removal]).purged == ["rpm: rlib-1-1.noarch, rmpi-1-1.noarch"]
        assert sh("rpm --query --all; rpmdb --verifydb; find /opt/r* /etc/rmpi* 2>&- || true").split() == [
            "/opt/rlib",
            "/opt/rlib/unowned",
        ]
        assert not switch([removal]).changed
        assert restore().remarks == []
    assert sh("rpm --verify --all || true") == verification
    assert sh("rpm --query --file /opt/rmpi/bin/cc; rpm --erase rmpi rlib 2>&-") == "rmpi-1-1.noarch"


def test_a_newer_package_is_left_alone():
    removal = kit.install_tiny_rpms()
    switch([removal])
    sh(f"rpm --install {rpm('rlib', {'/opt/rlib/new': ''}, version='2')}")
    with kit.unchanged():
        (problem,) = restoration.restore().problems
    assert "rlib-2-1.noarch has been installed since. Run `dnf install rmpi.noarch`" in problem
    sh(f"rpm --install {rpm('rmpi', {'/opt/rmpi/new': ''}, version='2')}")
    with kit.unchanged():
        assert "has been installed since, and stays" in restore().remarks[0]


def publish():
    kit.put("/etc/yum.repos.d/test.repo", "[test]\nname=test\nbaseurl=file:///tmp/rpms\ngpgcheck=0\n")
    kit.put("/etc/dnf/vars/releasever", "9\n")
    sh("createrepo_c /tmp/rpms; rpm --initdb; mv /var/lib/dpkg/status /tmp/status")


def test_after_an_update_the_matching_version_comes_from_dnf():
    def release(version):
        headers = rpm("rdevel", {"/opt/rdevel/file": version}, version, f"Requires: rlib = {version}\n")
        return rpm("rlib", {"/opt/rlib/lib": version}, version), headers

    sh(f"rpm --install {' '.join(release('1'))}")
    switch([Removal("rpm", ["rdevel"])])
    sh(f"rpm --upgrade {release('2')[0]}")
    release("3")
    publish()
    assert restore().remarks[0].startswith("rdevel-2-1.noarch came from the host's repositories")
    assert sorted(sh("rpm --verify --all; rpm --query --all").split()) == ["rdevel-2-1.noarch", "rlib-2-1.noarch"]


def test_a_locked_database_is_refused():
    removal = kit.install_tiny_rpms()
    hold = f"import fcntl, sys; file = open(sys.argv[1], 'a'); fcntl.lockf(file, {fcntl.LOCK_EX}); print(); input()"
    command = [sys.executable, "-uc", hold, sh("rpm --eval %{_rpmlock_path}")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(Refusal, match="rpm is locked"):
            switch([removal])
        other.communicate(b"\n")
    assert switch([removal]).changed


def test_dnf_installs_and_restore_takes_out_what_nothing_else_needs():
    rpm("rneeded", {"/opt/rneeded/file": ""})
    rpm("rtool", {"/opt/rtool/file": ""}, fields="Requires: rneeded\n")
    publish()

    assert missing_packages(["rtool"]) == ["rtool"]
    assert prepare(["rtool"], [])
    assert os.path.exists("/opt/rtool/file")
    assert not prepare(["rtool"], [])
    restore()
    assert sh("rpm --query --all; ls /opt") == ""

    prepare(["rtool"], [])
    sh("dnf mark install rneeded")
    assert restore().remarks == ["rneeded-1-1.noarch stays installed: it was asked for by name since"]
    sh("dnf remove --assumeyes rneeded")

    prepare(["rtool"], [])
    sh(f"rpm --install {rpm('rlater', {'/opt/rlater/file': ''}, fields='Requires: rneeded' + chr(10))}")
    assert restore().remarks == ["rneeded-1-1.noarch stays installed: something installed since needs it"]
    assert sorted(sh("rpm --query --all").split()) == ["rlater-1-1.noarch", "rneeded-1-1.noarch"]
