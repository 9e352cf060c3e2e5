"""Kills, full disks and rivals. After each, one run completes; and after each again, one run restores.

A kill is a real SIGKILL, which a forked run sends to itself from an audit hook just before its Nth action.
"""

import contextlib
import glob
import itertools
import os
import signal
import sys
import time
import traceback
from pathlib import Path

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._journal import quarantine
from plugins.module_utils._journal.preparation import pending, prepare
from plugins.module_utils._model.changes import Removal
from tests.hosts.journal.cases import kit
from tests.hosts.journal.cases.kit import HOME, STATE, block, put, refused, restore, sh, state, switch, unowned

_STATES = (".begun", ".done", ".undoing", ".dropped")
_QUESTIONS = {"dpkg-query", "dpkg-deb", "showauto", "--no-act", "-NXv", "--eval", "--exportdb", "--test", "--verify"}
_CHANGES = {"mkdir", "rename", "remove", "rmdir", "symlink", "link", "chown", "chmod", "truncate"}


def every_action(event, arguments):
    """Just before anything that writes, but for the draft of a record, which nothing reads."""
    if event == "subprocess.Popen":
        return _QUESTIONS.isdisjoint(arguments[1])
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)) and not str(arguments[0]).startswith(f"{STATE}/journal")
    is_draft = event == "os.chmod" and arguments[1] == 0o600
    return event.removeprefix("os.") in _CHANGES and not is_draft


def every_journal_step(event, arguments):
    """Just before a record is written or changes its state, and before the operation is declared over."""
    name = str(arguments[1 if event == "os.rename" else 0]) if event in ("os.rename", "os.remove") else ""
    return name.endswith((".begun", ".done", ".undoing", "unsettled") if event == "os.remove" else _STATES)


def fork(operation, counts=None, at=0, how=signal.SIGKILL):
    if pid := os.fork():
        return pid
    os.setsid()
    seen = itertools.count()
    if counts:
        sys.addaudithook(lambda *event: counts(*event) and next(seen) == at and os.killpg(0, how))
    try:
        operation()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def group_lives(leader):
    for file in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError), open(file) as status:
            state, __, group, *__ = status.read().rpartition(")")[2].split()
            if int(group) == leader and state != "Z":
                return True
    return False


def was_killed(pid):
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    while code and group_lives(pid):  # a killed dpkg holds its lock until it has really gone
        time.sleep(0.01)
    return code != 0


def packages():
    removal = kit.install_tiny_mpi()
    put("/opt/stray")
    return lambda: switch([removal, Removal("nobody", paths=["/opt/stray"])])


def files():
    trees = [kit.stray_mpi("/mnt/elsewhere/mpi"), put("/opt/stray")]
    return lambda: switch([Removal("nobody", paths=trees)])


def rpm_and_pip():
    removal = kit.install_tiny_rpms()
    site = "/mnt/elsewhere/lib/python3.11/site-packages"
    put(f"{site}/tiny/__init__.py")
    put(f"{site}/tiny-1.dist-info/RECORD", "tiny/__init__.py,,\ntiny-1.dist-info/RECORD,,\n")
    return lambda: switch([removal, Removal("pip", ["tiny"], site)])


def activation():
    put("/etc/ld.so.conf.d/000-rankzero.conf", "# someone else's\n")
    os.makedirs("/opt/rankzero/generations/1/lib")
    return lambda: switch([], kit.activation())


def preparation():
    kit.deb("tinytool", {"/opt/tinytool/bin/cc": ""}, scripts=kit.tiny_mpi_scripts("tinytool", 1))
    kit.publish()

    def run():
        prepare(["tinytool"], ["/opt/rankzero"])
        put("/opt/rankzero/pkgs/file")

    return run


def ends_of(run):
    before = state()
    run()
    after = state()
    restore()
    kit.assert_as(before)
    assert kit.manifest.differences(before, after)
    return before, after


def assert_restores(before):
    restore()
    kit.assert_as(before)
    assert not pending()
    assert quarantine.empty("leftovers")[0] == []


def assert_completes(run, before, after):
    run()
    kit.assert_as(after)
    assert not pending()
    assert_restores(before)


def kill_everywhere(scenario, victim, counts):
    run = scenario()
    before, after = ends_of(run)
    for at in itertools.count():
        for completes in (False, True):
            if victim == "restore":
                run()
            if not was_killed(fork(restore if victim == "restore" else run, counts, at)):
                assert at >= 4
                print(f"{scenario.__name__}: the {victim} was killed at {at} points")
                return
            try:
                assert_completes(run, before, after) if completes else assert_restores(before)
            except BaseException:
                print(f"after a kill at point {at}; completing: {completes}")
                raise


def test_a_purge_killed_at_every_journal_step():
    kill_everywhere(packages, "run", every_journal_step)


def test_the_restore_of_a_purge_killed_at_every_journal_step():
    kill_everywhere(packages, "restore", every_journal_step)


def test_an_activation_killed_at_every_journal_step():
    kill_everywhere(activation, "run", every_journal_step)


def test_the_restore_of_an_activation_killed_at_every_journal_step():
    kill_everywhere(activation, "restore", every_journal_step)


def test_an_update_killed_at_every_journal_step():
    os.mkdir("/opt/rankzero")
    before = state()
    for at in itertools.count():
        switch([], kit.activation("1")[:4])
        killed = was_killed(fork(lambda: switch([], kit.activation("2")[:4]), every_journal_step, at))
        assert Path("/opt/rankzero/current/lib/note").exists()
        if at % 2 or not killed:
            switch([], kit.activation("2")[:4])
            assert sh("ls /opt/rankzero/generations; grep node1 /etc/hosts") == "2\n10.0.0.2 node1"
        assert_restores(before)
        if not killed:
            break
    assert at > 10


@pytest.mark.long
def test_packages_killed_at_every_action():
    kill_everywhere(packages, "run", every_action)


@pytest.mark.long
def test_the_restore_of_packages_killed_at_every_action():
    kill_everywhere(packages, "restore", every_action)


@pytest.mark.long
def test_a_move_to_another_disk_killed_at_every_action():
    kill_everywhere(files, "run", every_action)


@pytest.mark.long
def test_the_restore_from_another_disk_killed_at_every_action():
    kill_everywhere(files, "restore", every_action)


@pytest.mark.long
def test_an_activation_killed_at_every_action():
    kill_everywhere(activation, "run", every_action)


@pytest.mark.long
def test_the_restore_of_an_activation_killed_at_every_action():
    kill_everywhere(activation, "restore", every_action)


@pytest.mark.long
def test_rpm_and_pip_killed_at_every_action():
    kill_everywhere(rpm_and_pip, "run", every_action)


@pytest.mark.long
def test_the_restore_of_rpm_and_pip_killed_at_every_action():
    kill_everywhere(rpm_and_pip, "restore", every_action)


@pytest.mark.long
def test_a_preparation_killed_at_every_journal_step():
    kill_everywhere(preparation, "run", every_journal_step)


@pytest.mark.long
def test_the_restore_of_a_preparation_killed_at_every_journal_step():
    kill_everywhere(preparation, "restore", every_journal_step)


def kill_inside_dpkg(run, scripts_of_run, scripts_of_restore):
    before, after = ends_of(run)
    for script, completes in itertools.product(scripts_of_run + scripts_of_restore, (False, True)):
        if script in scripts_of_restore:
            run()
        put(f"/tmp/kill-in-{script}")
        assert was_killed(fork(restore if script in scripts_of_restore else run))
        assert os.listdir("/var/lib/dpkg/updates")
        assert_completes(run, before, after) if completes else assert_restores(before)


def test_dpkg_killed_in_each_script_of_a_purge_and_its_restore():
    kill_inside_dpkg(packages(), ["prerm", "postrm"], ["preinst", "postinst"])


def test_dpkg_killed_in_each_script_of_a_preparation_and_its_restore():
    kill_inside_dpkg(preparation(), ["preinst", "postinst"], ["prerm", "postrm"])


def test_a_folder_of_the_image_that_was_half_deleted_comes_back():
    """overlayfs cannot rename it, so it is copied, and then deleted file by file."""

    def deleting(event, arguments):
        return event == "os.remove" and str(arguments[0]).startswith("/proc/self/fd/")

    before = state()
    assert was_killed(fork(lambda: switch([unowned("/etc/skel")]), deleting, 1))
    assert len(os.listdir("/etc/skel")) == 2
    assert_restores(before)


def test_a_block_that_was_half_written_is_mended():
    """No kill can be aimed inside a write, so the file is cut by hand where the kill left its record."""
    profile, entries = Path(f"{HOME}/.profile"), [block(f"{HOME}/.profile", position="start")]
    original, before = profile.read_bytes(), state()
    assert was_killed(fork(lambda: switch([], entries), lambda event, __: event == "os.truncate"))
    profile.write_bytes(profile.read_bytes()[:300] + original[300:])
    assert_restores(before)


def test_a_second_run_is_refused_while_the_first_goes_on():
    purge = packages()
    with kit.unchanged():
        for first in (purge, lambda: switch([], kit.activation()), restore):
            pid = fork(first, every_journal_step, 2, signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
            for second in (purge, restore, lambda: prepare([], ["/opt/tree"]), lambda: quarantine.empty("everything")):
                with refused("Another run is changing this host"):
                    second()
            os.kill(pid, signal.SIGCONT)
            assert not was_killed(pid)


def fails_for_space(operation):
    try:
        operation()
    except Refusal as refusal:
        assert "disk" in str(refusal)
        return True
    return False


def fill_at(operation, at):
    """Runs with the small disk filling up at the Nth journal step. None if there are fewer steps."""
    pid = fork(lambda: fails_for_space(operation) and put("/tmp/failed"), every_journal_step, at, signal.SIGSTOP)
    if not os.WIFSTOPPED(status := os.waitpid(pid, os.WUNTRACED)[1]):
        assert status == 0
        return None
    kit.fill_small_disk()
    os.kill(pid, signal.SIGCONT)
    assert not was_killed(pid)
    kit.free_small_disk()
    return sh("rm -v /tmp/failed 2>&- || true") != ""


def fill_everywhere(run, victim):
    before, after = ends_of(run)
    failures = 0
    for at in itertools.count():
        if victim == "restore":
            run()
        if (failed := fill_at(restore if victim == "restore" else run, at)) is None:
            break
        failures += failed
        assert_completes(run, before, after) if failures % 2 else assert_restores(before)
    assert_restores(before)
    assert failures >= 2


def on_the_small_disk():
    kit.use_small_disk_for_state()
    os.mkdir("/mnt/small/data")
    package = kit.deb("tinybig", {"/mnt/small/data/package": "x" * 100_000})
    sh(f"dpkg --install {package}")
    tree = os.path.dirname(put("/opt/tree/file", "x" * 100_000))
    entries = [block(put("/mnt/small/data/rc", "x" * 4090)), kit.Entry("file", "/mnt/small/data/file", "text")]
    return lambda: switch([Removal("dpkg", ["tinybig"]), Removal("nobody", paths=[tree])], entries)


def test_the_disk_fills_at_every_step_of_a_purge_and_an_activation():
    fill_everywhere(on_the_small_disk(), "run")


def test_the_disk_fills_at_every_step_of_a_restore():
    fill_everywhere(on_the_small_disk(), "restore")


def test_too_little_room_is_refused_beforehand():
    kit.use_small_disk_for_state()
    removal = unowned(put("/opt/large", "x" * 5_000_000))
    with refused("(?s)too little disk space.*needs 6.0 MB"):
        switch([removal])


def test_a_full_disk_under_a_users_file_leaves_it_whole():
    entries = [block(put("/mnt/small/data/rc", "x\n" * 2040), position="start")]
    kit.fill_small_disk()
    with refused("ran out of disk space"):
        switch([], entries)
    kit.free_small_disk()
    with kit.unchanged():
        assert switch([], entries).changed
        restore()
    assert not list(STATE.glob("quarantine/*"))
