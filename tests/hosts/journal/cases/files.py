import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.module_utils._journal import quarantine, restoration
from plugins.module_utils._journal.preparation import pending, prepare
from plugins.module_utils._model.changes import Entry, Removal
from tests.hosts.journal.cases import kit
from tests.hosts.journal.cases.kit import HOME, STATE, block, put, refused, restore, sh, state, switch, unowned

ODD_NAMES = ["a b", 'it\'s "so"', "new\nline", os.fsdecode(b"caf\xe9"), "{{ 7 * 7 }}", "-rf", "back\\slash", "é" * 127]


@pytest.mark.parametrize("root", ["/usr/local/mpi", "/mnt/elsewhere/mpi"])
def test_a_tree_of_odd_things_moves_and_comes_back(root):
    kit.stray_mpi(root)
    put(f"{root}/lib/libcut.so.1", kit.library("c")[:200])
    beside = [put(f"{os.path.dirname(root)}/{name}") for name in ODD_NAMES]
    for name in ODD_NAMES:
        put(f"{root}/{name}/{name}")
    os.setxattr(put("/opt/noted"), "user.note", b"kept")
    os.symlink("/etc", link := f"{root}-link")
    removal = unowned(root, f"{root}/bin", link, "/opt/noted", *beside)
    with kit.unchanged():
        switch([removal])
        assert not any(map(os.path.lexists, removal.paths))
        assert os.path.exists("/etc/passwd")
        assert "libs.so.1" not in sh("ldconfig -p")
        assert not switch([removal]).changed
        restore()
    assert os.path.samefile(f"{root}/bin/mpicc", f"{root}/bin/mpicxx")
    sh(f"rm -r {root}")


def test_a_folder_of_the_image_moves_and_comes_back():
    """overlayfs cannot rename it."""
    with kit.unchanged():
        switch([unowned("/etc/skel")])
        assert not os.path.exists("/etc/skel")
        restore()


def test_a_link_takes_its_place_in_a_folder_that_the_same_switch_purges():
    theirs, ours = put("/usr/local/include/headers/a.h", "theirs"), put("/opt/stack/headers/a.h", "ours")
    with kit.unchanged():
        entries = [Entry("links", os.path.dirname(theirs), os.path.dirname(ours))]
        switch([unowned(os.path.dirname(theirs))], entries)
        assert Path(theirs).read_text() == "ours"
        assert not switch([], entries).changed
        restore()


def test_vital_paths_are_refused():
    os.symlink("/usr", "/opt/door")
    os.symlink("loop", "/opt/loop")
    vital = ["/", "", "/usr", "/usr/", "//usr", "/usr/local/mpi/..", "usr", "/lib", "/usr/local/lib", "/opt/door/lib"]
    for path in [*vital, HOME, "/var", "/var/lib/rankzero/journal", "/proc/1"]:
        with refused("is refused"):
            switch([Removal("nobody", paths=[path])])
    with refused("is refused"):
        prepare([], ["/usr/local"])
    with refused("mount point"):
        switch([unowned("/mnt/elsewhere")])
    with refused("Too many levels of symbolic links"):
        switch([Removal("nobody", paths=["/opt/loop/file"])])


def test_an_outdated_plan_is_refused():
    removal = unowned(put("/opt/file"))
    digest = hashlib.sha256(b"text\n").hexdigest()
    for expect in ({"/opt/file": ""}, {"/opt/file": digest[::-1]}, {"/opt/none": digest}):
        with refused("is not what the plan was made for"):
            switch([removal], kit.activation(), expect)
    assert switch([removal], [], {"/opt/file": digest, "/opt/none": ""}, check_mode=True).changed
    put("/opt/file", "rewritten\n")
    with refused("is not what was inspected"):
        switch([removal], kit.activation())


def test_a_running_job_stops_the_purge():
    removal = unowned(kit.stray_mpi("/usr/local/mpi"))
    job = [sys.executable, "-uc", "import ctypes; ctypes.CDLL('libs.so.1'); print(); input()"]
    with subprocess.Popen(job, user="other", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with refused(f"process {process.pid} of other .* maps /usr/local/mpi/lib/libs.so.1.0"):
            switch([removal])
        process.communicate(b"\n")
    assert switch([removal]).changed


def test_a_job_that_runs_on_the_stack_stops_the_restore():
    prepare([], ["/opt/rankzero"])
    library = put("/opt/rankzero/lib/libs.so.1", kit.library("s"))
    job = [sys.executable, "-uc", f"import ctypes; ctypes.CDLL('{library}'); print(); input()"]
    with subprocess.Popen(job, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with refused(f"process {process.pid} of root"):
            restore()
        process.communicate(b"\n")
    assert restore().changed


def test_a_state_folder_of_format_1_is_restored():
    """The archive holds the state folder, and what was activated, as the first release left them. Never remake it."""
    with kit.unchanged():
        sh(f"tar --extract --directory / --file {Path(__file__).with_name('format-1.tar.gz')}")
        restore()
        assert sh("cat /srv/rc /srv/conf /srv/stray/file /srv/site/tiny.py /opt/rlib/lib /opt/old").split() == [
            *("mine", "original", "stray", "pip", "lib", "dpkg")
        ]
        assert sh("rpm --query rlib; dpkg-query --show tinyold; readlink -f /opt/choice").split() == [
            *("rlib-1-1.noarch", "tinyold", "1", "/srv/stray/file")
        ]
        assert [item.what for item in quarantine.empty("nothing")[0]] == ["/srv/earlier/data", "/srv/new/stack/data"]
        sh("update-alternatives --remove-all choice; rpm --erase rlib; dpkg --purge tinyold")
        sh("mkdir -p /opt; rm -r /srv/rc /srv/conf /srv/stray /srv/site /usr/local/lib/libgone.so.1")


def test_the_manifest_sees_each_kind_of_difference():
    kit.install_tiny_mpi()
    for change, seen in [
        ("printf X | dd of=/opt/tinympi/doc conv=notrunc", "/opt/tinympi/doc"),
        ("chmod g+s /opt/tinympi", "/opt/tinympi'"),
        ("chown -h other /opt/tinycc", "/opt/tinycc"),
        ("apt-mark hold tinympi", "package: tinympi 1 hold"),
        ("apt-mark manual tinybase", "automatic: tinybase"),
        ("update-alternatives --auto tinycc", "alternative: tinycc"),
        ("rm /usr/local/lib/libt.so.1; ldconfig", "cache: libt.so.1"),
    ]:
        before = state()
        sh(change)
        assert seen in "".join(kit.manifest.differences(before, state()))


def test_check_mode_writes_nothing():
    removals = [kit.install_tiny_mpi(), unowned(kit.stray_mpi("/usr/local/mpi"))]
    with kit.unchanged():
        foreseen = switch(removals, kit.activation(), check_mode=True)
        assert (pending(), restoration.restore().changed, quarantine.empty("everything")) == (False, False, ([], []))
    assert not STATE.exists()
    done = switch(removals, kit.activation())
    assert (foreseen.purged, len(foreseen.changes)) == (done.purged, len(done.changes))

    journal = sh(listing := f"find {STATE} -printf '%p %s %T@\n'")
    with kit.unchanged():
        foreseen = restoration.restore(check_mode=True)
        assert quarantine.empty("everything", check_mode=True)[1]
    assert sh(listing) == journal
    assert foreseen == restore()


def test_a_file_that_appeared_since_is_never_overwritten():
    paths = [put("/opt/a"), put("/opt/b"), os.path.dirname(put("/opt/tree/file"))]
    before = state()
    switch([unowned(*paths)])
    put("/opt/a", "mine\n")
    put("/opt/tree/file", "mine\n")
    (problem,) = restoration.restore().problems
    assert "/opt/tree/file has appeared since, /opt/a has appeared since" in problem
    assert sh("cat /opt/a /opt/b /opt/tree/file").split() == ["mine", "text", "mine"]
    assert not restoration.restore().changed
    sh("rm /opt/a")
    assert restoration.restore().changed
    sh("rm /opt/tree/file")
    restore()
    kit.assert_as(before)


def test_the_links_that_ldconfig_changes_and_a_stale_cache_come_back():
    target = put("/opt/mpi/libm.so.1.0", kit.library("q"))
    os.symlink(target, "/usr/local/lib/libq.so.1")  # ldconfig deletes it once it dangles
    sh("update-alternatives --install /opt/q q /opt/mpi/libm.so.1.0 1; ldconfig")
    os.symlink("gone", "/usr/local/lib/libgone.so.1")
    put("/usr/local/lib/libu.so.1.0", kit.library("u"))  # not yet linked or cached
    put("/srv/lib/libv.so.1.0", kit.library("v"))
    with kit.unchanged():
        switch([unowned("/opt/mpi")], [Entry("file", "/etc/ld.so.conf.d/000-rankzero.conf", "/srv/lib\n")])
        assert sh("find /usr/local/lib /srv/lib /opt -type l").split() == [
            "/usr/local/lib/libu.so.1",
            "/srv/lib/libv.so.1",
        ]
        restore()


def test_a_stale_cache_of_an_earlier_round_does_not_come_back():
    put("/usr/local/lib/libu.so.1", kit.library("u"))
    for __ in range(2):
        with kit.unchanged():
            prepare([], ["/opt/rankzero"])
            switch([], kit.activation())
            put("/opt/rankzero/leftover")
            restore()
        sh("ldconfig")


def test_several_switches_and_one_restore():
    put("/etc/ld.so.conf.d/000-rankzero.conf", "# someone else's\n", 0o600, "other")
    for __ in range(2):
        with kit.unchanged():
            prepare([], ["/opt/rankzero"])
            switch([], kit.activation("1"))
            assert not switch([], kit.activation("1")).changed
            assert sh(f"stat -c '%U %a' {HOME}/.ssh {HOME}/.ssh/config").split() == ["trainer", "700", "trainer", "600"]
            switch([], kit.activation("2"))
            assert sh("cat /opt/rankzero/current/lib/note; ls /opt/rankzero/generations") == "generation 2\n2"
            assert sh("grep node1 /etc/hosts") == "10.0.0.2 node1"
            switch([], kit.activation("2")[:2])
            assert sh("cat /etc/ld.so.conf.d/000-rankzero.conf; grep node1 /etc/hosts || true") == "# someone else's"
            assert not os.path.exists(f"{HOME}/.ssh")
            switch([], kit.activation("3"))
            assert restore().remarks == []


def test_blocks_in_files_as_people_keep_them():
    put(f"{HOME}/dotfiles/bashrc", b'# caf\xe9\r\n[ -z "$PS1" ] && return\r\nalias a=b', owner="trainer")
    sh(f"cd {HOME}; chown trainer: dotfiles; rm .bashrc; runuser -u trainer -- ln -s dotfiles/bashrc .bashrc")
    put(f"{HOME}/keys", "ssh-ed25519 AAAA mine", 0o400, "trainer")
    sh(f"ln {HOME}/.profile {HOME}/same-profile")
    names = (".bashrc", ".profile", "keys")
    entries = [block(f"{HOME}/.bashrc", position="guard"), *(block(f"{HOME}/{name}") for name in names)]
    with kit.unchanged():
        switch([], [*entries, block(f"{HOME}/missing", position="guard")])
        assert sh(f"cd {HOME}; grep -hcx ours dotfiles/bashrc same-profile keys").split() == ["2", "1", "1"]
        assert not os.path.exists(f"{HOME}/missing")
        restore()


def test_edits_made_since_are_kept():
    profile, conf = Path(f"{HOME}/.profile"), Path("/etc/ld.so.conf.d/000-rankzero.conf")
    original = profile.read_text()
    switch([], [*kit.activation(), block(str(profile))])
    profile.write_text("first\n" + profile.read_text().replace("ours\n", "ours\ninside\n") + "last\n")
    conf.write_text("edited\n")
    put(f"{HOME}/.ssh/id", owner="trainer")
    sh(f"echo Host mine >>{HOME}/.ssh/config")
    assert len(restore().remarks) == 3
    assert profile.read_text() == f"first\n{original}last\n"
    assert sh(f"cat {HOME}/.ssh/config") == "Host mine"
    assert not conf.exists()
    assert sh(f"grep -rhx -e inside -e edited {STATE}/quarantine | sort").split() == ["edited", "inside"]


def test_a_damaged_block_is_left_for_a_person():
    with kit.unchanged():
        switch([], [block("/etc/profile")])
        whole = Path("/etc/profile").read_text()
        sh("sed -i '$d' /etc/profile")
        with refused("do not pair up"):
            switch([], [block("/etc/profile")])
        assert "do not pair up" in restoration.restore().problems[0]
        Path("/etc/profile").write_text(whole)
        restore()


def test_a_user_cannot_steer_the_activation():
    put("/srv/precious/file")
    sh(f"cd {HOME}; runuser -u trainer -- sh -c 'ln -s /srv/precious/file door; ln -s /srv/precious .ssh; mkfifo pipe'")
    for entry in (block(f"{HOME}/door"), block(f"{HOME}/door", owner="root"), block(f"{HOME}/pipe")):
        with refused("cannot be edited"):
            switch([], [entry])
    for entry in (block(f"{HOME}/.ssh/config"), Entry("file", f"{HOME}/.ssh/file", owner="trainer")):
        with refused("cannot be edited|is refused"):
            switch([unowned(put("/tmp/stray"))], [entry])
        assert os.path.exists("/tmp/stray")

    switch([], [block(f"{HOME}/.profile")])
    sh(f"cp {HOME}/.profile /srv/precious/file; runuser -u trainer -- ln -sf /srv/precious/file {HOME}/.profile")
    with kit.unchanged():
        assert "Permission denied" in restoration.restore().problems[0]


def test_trees_are_set_aside_listed_and_emptied():
    put("/srv/existing/mine")
    before = state()
    trees = ["/srv/new/parents/stack", "/srv/existing"]
    assert prepare([], trees)
    assert sh("stat -c '%U %a' /srv/new/parents/stack") == "root 755"
    for tree in trees:
        put(f"{tree}/pkgs/data", "x" * 1000)
    assert not prepare([], trees)
    restore()
    kit.assert_as(before)

    switch([unowned(put("/opt/stray"))], kit.activation())
    listed, __ = quarantine.empty("nothing")
    assert [(item.status, item.size) for item in listed] == [("leftover", 1000), ("leftover", 1000), ("purged", 5)]
    assert Path(listed[0].folder, "0/data").read_text() == "x" * 1000
    assert quarantine.empty("leftovers") == (listed[2:], listed[:2])
    assert quarantine.empty("everything") == ([], listed[2:])
    assert not any(os.path.exists(item.folder) for item in listed)
    restore()
    kit.assert_as(before)


def test_only_root_reaches_the_quarantine():
    switch([unowned(kit.stray_mpi("/usr/local/mpi"))])
    assert sh(f"runuser -u other -- find {STATE} -name mpicc 2>&- || true") == ""
    assert sh(f"find {STATE} -name mpicc") != ""


def test_a_newer_or_damaged_journal_is_refused():
    switch([unowned(put("/opt/file"))])
    header = STATE / "journal.json"
    current = header.read_text()
    header.write_text(json.dumps({"format": 3}))
    for operation in (restore, switch, pending, lambda: quarantine.empty("everything")):
        with refused("has format 3"):
            operation()
    header.write_text(current)
    next(STATE.glob("journal/*.done")).write_text("{")
    with refused("cannot be understood"):
        restore()


def test_a_german_latin_1_locale_makes_no_difference():
    removals = [kit.install_tiny_mpi(), unowned(put("/opt/größe"), put(os.fsdecode(b"/opt/caf\xe9")))]
    german = "export LC_ALL=de_DE LANGUAGE=de; "
    assert "installiert" in sh(german + "dpkg --status none 2>&1 || true")
    script = """from tests.hosts.journal.cases.kit import *
switch([Removal('dpkg', ['tinympi', 'tinylib']), unowned(*glob.glob('/opt/[cg]*'))], activation())"""
    with kit.unchanged():
        sh(f'{german} python3 -c "{script}"')
        assert not any(map(os.path.exists, [*removals[1].paths, "/opt/tinympi"]))
        restore()
