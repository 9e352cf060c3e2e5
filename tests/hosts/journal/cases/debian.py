import os
import subprocess
from pathlib import Path

from plugins.module_utils._journal import restoration
from plugins.module_utils._journal.preparation import missing_packages, prepare
from plugins.module_utils._model.changes import Removal
from tests.hosts.journal.cases import kit
from tests.hosts.journal.cases.kit import deb, put, refused, restore, sh, state, switch


def status(name):
    return sh(f"dpkg-query --show --showformat '${{db:Status-Status}} ${{Version}}' {name} || true").removeprefix(
        "not-installed"
    )


def test_customised_packages_come_back_exactly_without_their_archive():
    removal = kit.install_tiny_mpi()
    sh("""echo edit >>/opt/tinympi/bin/cc; chmod 4711 /opt/tinympi/bin/cc; rm /opt/tinympi/doc
          dpkg-divert --local --rename --add /opt/tinympi/bin/run; echo wrapper >/opt/tinympi/bin/run
          chown other: /usr/local/lib/libt.so.1; chmod 750 /opt/tinympi
          echo edit >>/etc/tinympi/a.conf; rm /etc/tinympi/b.conf; apt-mark hold tinyrival""")
    os.setxattr("/opt/tinympi/bin/cc", "user.note", b"\xff")
    before = state()

    assert switch([removal]).purged[-1] == "dpkg: tinympi 1, tinylib 1"
    assert (status("tinympi"), status("tinylib")) == ("config-files 1", "")
    assert "libt.so.1" not in sh("ldconfig -p")
    assert os.path.realpath("/opt/tinycc") == "/opt/tinyrival/bin/cc"
    assert sh("dpkg --audit; apt-get -qq check") == ""
    assert not switch([removal]).changed

    sh("apt-get autoremove --yes")  # must not take tinybase, which the restore needs
    assert restore().changed
    kit.assert_as(before)
    assert not restore().changed


def test_conffiles_that_were_purged_meanwhile_come_back():
    removal = kit.install_tiny_mpi()
    with kit.unchanged():
        switch([removal])
        sh("dpkg --purge tinympi")
        restore()


def test_a_manual_alternative_that_is_a_folder_comes_back():
    link = "/opt/headers headers /opt/tinyheaders"
    scripts = {
        "postinst": f"update-alternatives --install {link} 1",
        "prerm": f"update-alternatives --remove {link[13:]}",
    }
    sh(f"dpkg --install {deb('tinyheaders', {'/opt/tinyheaders/mpi.h': ''}, scripts=scripts)}")
    sh("update-alternatives --install /opt/headers headers /srv 9; update-alternatives --set headers /opt/tinyheaders")
    with kit.unchanged():
        switch([Removal("dpkg", ["tinyheaders"])])
        assert os.path.realpath("/opt/headers") == "/srv"
        restore()


def test_holds_dependents_and_unfinished_work_are_refused():
    removal = kit.install_tiny_mpi()
    stray = kit.unowned(put("/usr/local/bin/mpicc"))
    with refused("tinympi depends on tinylib"):
        switch([stray, Removal("dpkg", ["tinylib"])])
    sh("apt-mark hold tinylib")
    with refused("Held packages would be removed: tinylib"):
        switch([stray, removal])
    sh(f"apt-mark unhold tinylib; dpkg --unpack {deb('tinyhalf', {})}")
    with refused("(?s)dpkg has unfinished work.*tinyhalf"):
        switch([stray, removal])


def test_a_failing_script_undoes_the_whole_purge():
    scripts = {"prerm": "echo cannot stop >&2; exit 1"}
    removal = kit.install_tiny_mpi()
    sh(f"dpkg --install {deb('tinystubborn', {'/opt/stubborn': ''}, scripts=scripts)}")
    with refused("cannot stop"):
        switch([kit.unowned(put("/tmp/stray")), removal, Removal("dpkg", ["tinystubborn"])], kit.activation())
    assert os.path.exists("/tmp/stray")


def test_what_appeared_since_blocks_the_restore_until_it_is_gone():
    removal = kit.install_tiny_mpi()
    before = state()
    switch([removal])

    sh("dpkg --purge tinybase")
    assert "tinybase is not installed" in restoration.restore().problems[0]
    assert sh("dpkg --audit") == ""

    sh("dpkg --install " + deb("tinybase", {"/opt/tinybase/file": "base\n"}))
    put("/opt/tinympi/bin/cc", "mine\n")
    assert "/opt/tinympi/bin/cc has appeared since" in restoration.restore(check_mode=True).problems[0]
    assert "/opt/tinympi/bin/cc has appeared since" in restoration.restore().problems[0]
    assert Path("/opt/tinympi/bin/cc").read_text() == "mine\n"
    assert status("tinylib") == "installed 1"
    assert not restoration.restore().changed

    sh(f"dpkg --install {deb('tinylib', {'/usr/local/lib/libt.so.1': 'other'})}")
    assert "tinylib has been installed again, with other files" in restoration.restore().problems[0]

    sh("rm -r /opt/tinympi; dpkg --remove tinylib")
    restore()
    kit.assert_as(before)


def test_packages_that_came_back_and_were_purged_again():
    removal = kit.install_tiny_mpi()
    with kit.unchanged():
        switch([removal])
        kit.install_tiny_mpi()
        switch([removal])
        restore()


def publish_tools():
    sh(f"dpkg --install {deb('tinylibc', {'/opt/tinylibc/file': 'old', '/etc/tinylibc.conf': 'old'})}")
    sh("apt-mark auto tinylibc; echo edit >>/opt/tinylibc/file; rm /tmp/archive/*")
    deb("tinylibc", {"/opt/tinylibc/file": "new", "/opt/tinylibc/more": "", "/etc/tinylibc.conf": "new"}, version="2")
    deb("tinydev", {"/opt/tinydev/file": ""}, fields="Depends: tinylibc (= 2)\n")
    deb("tinyextra", {})
    deb("tinyneeded", {"/usr/local/lib/libn.so.1": kit.library("n")}, fields="Provides: tinyvirtual\n")
    files = {"/opt/tinycc2/bin/cc": "", "/opt/tinycc2/bin/run": "", "/etc/tinycc2.conf": ""}
    fields = "Depends: tinyneeded\nRecommends: tinyextra\n"
    deb("tinycc2", files, fields=fields, scripts=kit.tiny_mpi_scripts("tinycc2", 90))
    deb("tinyfoe", {}, fields="Conflicts: tinylibc\n")
    kit.publish()


def test_prepare_installs_little_and_restore_takes_it_out():
    publish_tools()
    put("/opt/tinycc2/bin/cc", "built by hand\n")
    wanted = ["tinylibc", "tinycc2", "tinyvirtual"]
    with kit.unchanged():
        assert missing_packages(wanted) == wanted[1:]
        assert prepare(wanted, [])
        assert [status(name) for name in ("tinylibc", "tinycc2", "tinyextra")] == ["installed 1", "installed 1", ""]
        assert "libn.so.1" in sh("ldconfig -p")
        assert missing_packages(wanted) == []
        assert not prepare(wanted, [])
        restore()


def test_an_upgrade_that_cannot_be_avoided_is_undone():
    publish_tools()
    with kit.unchanged():
        prepare(["tinydev"], [])
        assert status("tinylibc") == "installed 2"
        sh("rm -r /tmp/archive")
        restore()


def test_what_later_packages_need_stays():
    publish_tools()
    prepare(["tinydev", "tinycc2"], [])
    sh(f"dpkg --install {deb('tinylater', {}, fields='Depends: tinyvirtual, tinylibc (>= 2)' + chr(10))}")
    assert restore().remarks == [
        "tinyneeded stays installed: tinylater needs it",
        "the upgrade of tinylibc stays: tinylater needs it",
    ]
    assert [status(name) for name in ("tinydev", "tinycc2", "tinylibc")] == ["", "", "installed 2"]
    assert sh("dpkg --audit; apt-get -qq check") == ""


def test_a_prerequisite_that_was_claimed_or_configured_since_is_not_lost():
    publish_tools()
    prepare(["tinycc2"], [])
    sh("apt-get install tinyneeded; echo mine >/etc/tinycc2.conf")
    assert restore().remarks == ["tinyneeded stays installed: it was asked for by name since"]
    assert (status("tinycc2"), sh("cat /etc/tinycc2.conf")) == ("config-files 1", "mine")


def test_prepare_refuses_what_it_cannot_install_harmlessly():
    publish_tools()
    for name, message in [
        ("tinyfoe", "remove is disabled"),
        ("tinynone", "Unable to locate"),
        ("bash-", "no package name"),
    ]:
        with refused(message):
            prepare([name], ["/opt/rankzero"])


def test_a_locked_dpkg_stops_each_operation_and_the_next_run_completes():
    removal = kit.install_tiny_mpi()
    publish_tools()
    slow = deb("tinyslow", {}, scripts={"preinst": "echo waiting; read line; exit 1"})
    with kit.unchanged():
        for operation in (lambda: prepare(["tinycc2"], []), lambda: switch([removal], kit.activation()), restore):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(["dpkg", "--install", slow], text=True, **pipes) as other:
                assert "waiting\n" in other.stdout
                with refused(f"(?s)dpkg is locked.*Process {other.pid} "):
                    operation()
                other.communicate("\n")
            sh("dpkg --purge tinyslow")
            operation()
