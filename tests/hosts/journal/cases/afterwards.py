"""People go on using a host between `site` and `restore`: they install, update, and fill their homes."""

import json
import os
from pathlib import Path

from plugins.module_utils._journal import blocks, quarantine, restoration
from plugins.module_utils._journal.job_user import Account
from plugins.module_utils._journal.preparation import prepare
from plugins.module_utils._model.changes import Entry, Removal
from plugins.module_utils._system.accounts import exists
from tests.hosts.journal.cases import kit
from tests.hosts.journal.cases.debian import publish_tools, status
from tests.hosts.journal.cases.kit import STATE, deb, put, restore, sh, switch

HOME = "/home/mpi"
SOUND = "dpkg --audit; apt-get -qq check"


def create_user(makes_home=True):
    prepare([], [], [Account("mpi", 3000, HOME, makes_home)])


def test_an_account_stays_for_anything_of_its_users():
    for change, named in [
        ("mkdir -p .cache/huggingface; touch .cache/huggingface/model.bin", ".cache/huggingface/model.bin"),
        ("mkdir -p .ansible/roles; touch .ansible/roles/main.yml", ".ansible/roles/main.yml"),
        ("ln -s /srv data", "data"),
        ("mkdir project", "project"),
        ("echo 'alias l=ls' >>.bashrc", ".bashrc"),
        ("echo 'mpirun ./solver' >.bash_history", ".bash_history"),
    ]:
        create_user()
        sh(f"cd {HOME}; {change}")
        assert restore().remarks == [
            f"the user mpi stays, since {HOME} holds files of its own, such as {named}; "
            "`userdel --remove mpi` deletes both"
        ]
        sh(f"test -e {HOME}/{named}; userdel --remove mpi")


def test_an_account_goes_despite_logins_ansible_and_the_stack():
    create_user()
    switch([], [Entry("block", f"{HOME}/.bashrc", "ours\n", owner="mpi")])
    for name in (".cache/motd.legal-displayed", ".ansible/tmp/task/module.py", ".sudo_as_admin_successful"):
        put(f"{HOME}/{name}", owner="mpi")
    put(f"{HOME}/.bash_history", "exit\n", owner="mpi")
    assert restore().remarks == []
    assert not exists("mpi") and not os.path.exists(HOME)


def test_on_a_shared_home_files_keep_the_account_and_another_hosts_blocks_do_not():
    sh(f"cp -r /etc/skel {HOME}; mkdir {HOME}/.ssh")
    for file in (Path(HOME, ".bashrc"), Path(HOME, ".ssh/config")):
        text = file.read_bytes() if file.exists() else b""
        file.write_bytes(blocks.insert(text, "end /opt/rankzero", b"ours\n", "node2", False))
    create_user()
    assert restore().remarks == [f"the user mpi stays, since another host still uses {HOME}"]
    sh("userdel mpi")
    create_user(makes_home=False)
    assert (restore().remarks, exists("mpi")) == ([], False)
    create_user(makes_home=False)
    put(f"{HOME}/results")
    assert "the user mpi stays" in restore().remarks[0]
    assert exists("mpi")


def test_a_prerequisite_survives_autoremove_and_stays_once_it_is_asked_for():
    publish_tools()
    deb("tinyg++", {}, fields="Depends: tinyneeded\n")
    kit.publish()
    prepare(["tinyg++", "tinycc2"], [])
    sh("apt-get autoremove --yes")
    assert [status(name) for name in ("tinyg++", "tinycc2", "tinyneeded")] == ["installed 1"] * 3
    sh("apt-get install tinyg++")
    assert restore().remarks == [
        "tinyg++ stays installed: it was asked for by name since",
        "what those need stays installed too: tinyneeded",
    ]
    assert [status(name) for name in ("tinyg++", "tinycc2")] == ["installed 1", ""]
    assert "tiny" not in sh("apt-config dump")


def test_a_record_that_marked_its_packages_as_manual_is_undone_and_says_so():
    publish_tools()
    with kit.unchanged():
        prepare(["tinycc2"], [])
        (file,) = (one for one in STATE.glob("journal/*.done") if json.loads(one.read_text())["kind"] == "apt")
        record = json.loads(file.read_text())
        del record["step"]["is_traceable"]
        record["step"]["automatic"] = ["tinyneeded:all"]
        file.write_text(json.dumps(record))
        sh("apt-mark manual tinycc2; rm /etc/apt/apt.conf.d/*rankzero*")
        assert restore().remarks[0].endswith("if you did, run `apt-get install tinycc2`")


def test_marks_that_were_set_during_a_purge_are_not_reset():
    removal = kit.install_tiny_mpi()
    switch([removal])
    deb("tinylib", {"/usr/local/lib/libt.so.1": kit.library("t")}, fields="Depends: tinybase\n")
    kit.publish()
    sh("apt-get update; apt-get install --yes tinybase tinylib")
    restore()
    assert "tiny" not in sh("apt-mark showauto; apt-config dump")


def release(version, moved=()):
    """As with Open MPI, the headers need the very version of the library, and of a package of data."""
    exact = f"Depends: tinylib (= {version}), tinydata (= {version})\n"
    headers = dict.fromkeys(("/opt/tinydev/bin/cc", "/opt/tinydev/bin/run", "/opt/tinydev/old.h"), version)
    return [
        deb("tinylib", {"/opt/tinylib/lib": version, **dict.fromkeys(moved, "moved")}, version, "Replaces: tinydev\n"),
        deb("tinydata", {"/opt/tinydata/file": version}, version),
        deb(
            "tinydev",
            {path: text for path, text in headers.items() if path not in moved},
            version,
            exact,
            kit.tiny_mpi_scripts("tinydev", 1),
        ),
    ]


def purge_the_headers():
    user = deb("tinyuser", {"/opt/tinyuser/file": ""}, fields="Depends: tinydev\n")
    sh(f"dpkg --install {' '.join(release('1'))} {user}; rm /tmp/archive/*; apt-mark auto tinydev tinydata")
    sh("echo edit >/opt/tinyuser/file")
    switch([Removal("dpkg", ["tinydev", "tinydata", "tinyuser"])])


def test_after_an_update_the_matching_version_comes_from_apt():
    purge_the_headers()
    sh(f"dpkg --install {release('2', moved=['/opt/tinydev/old.h'])[0]}")
    release("3")
    kit.publish()
    assert restoration.restore(check_mode=True).problems == []
    remarks = restore().remarks
    assert [status(name)[-1] for name in ("tinylib", "tinydev", "tinydata", "tinyuser")] == ["2", "2", "2", "1"]
    assert any(remark.startswith("tinydev is at 2, not 1: the saved one no longer fitted") for remark in remarks)
    assert sh(f"{SOUND}; cat /opt/tinyuser/file; apt-mark showauto ^tiny").split() == ["edit", "tinydata", "tinydev"]
    assert os.path.realpath("/opt/tinycc") == "/opt/tinydev/bin/cc"
    assert [item.status for item in quarantine.empty("nothing")[0]] == ["leftover"] * 2
    assert not restore().changed


def test_without_a_matching_version_the_remedy_is_named_and_works():
    purge_the_headers()
    sh(f"dpkg --install {release('2')[0]}; rm /tmp/archive/*")
    release("3")
    kit.publish()
    problem = restoration.restore().problems[0]
    assert "the saved tinydev needs tinylib (= 1), but tinylib is at 2 now" in problem
    assert (sh(SOUND), status("tinylib"), status("tinydata")) == ("", "installed 2", "installed 1")
    assert "Run `apt-get update && apt-get install tinydev`" in problem
    sh("apt-get update && apt-get install --yes tinydev")
    assert restore().remarks
    assert (sh(SOUND), status("tinydev"), sh("cat /opt/tinyuser/file")) == ("", "installed 3", "edit")


def test_a_dependency_that_was_removed_since_comes_from_apt():
    removal = kit.install_tiny_mpi()
    deb("tinybase", {"/opt/tinybase/file": "base\n"})
    kit.publish()
    with kit.unchanged():
        switch([removal])
        sh("dpkg --purge tinybase")
        restore()


def test_a_successor_without_the_old_alternative_ends_the_restore():
    switch([kit.install_tiny_mpi()])
    sh(f"dpkg --install {deb('tinympi', {'/opt/tinympi/cc2': ''}, version='2')}")
    remarks = restore().remarks
    assert remarks[0].startswith("tinympi is at 2, not 1: it was installed since")
    assert remarks[1] == "the alternatives no longer offer /opt/tinympi/bin/cc, which is gone"


def test_prerequisites_that_were_updated_since_leave_dpkg_sound():
    def libc(version):
        return [
            deb("tinylibc", {}, version),
            deb("tinybin", {}, version, f"Depends: tinylibc (>= {version}), tinylibc (<< {version}.9)\n"),
        ]

    sh(f"dpkg --install {' '.join(libc('1'))}; rm /tmp/archive/*")
    libc("2")
    deb("tinydev", {}, fields="Depends: tinylibc (>= 2), tinybin (>= 2)\n")
    kit.publish()
    prepare(["tinydev"], [])
    sh(f"dpkg --install {libc('2.1')[0]} {deb('tinydev', {}, version='2')}")
    assert restore().remarks == [
        "tinylibc stays at 2.1: it was updated since",
        "the upgrade of tinybin stays: the earlier tinybin needs tinylibc (<< 1.9), which has been replaced since",
    ]
    assert (sh(SOUND), status("tinydev")) == ("", "")
