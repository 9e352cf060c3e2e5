"""Inspecting a host tells whether its latest switch still holds."""

from plugins.module_utils._journal import latest_entries, transaction
from plugins.module_utils._model.changes import Entry
from tests.hosts.journal.cases.kit import HOME, STATE, block, put, restore, sh, switch, unchanged

PREFIX = "/opt/rankzero"
ENTRIES = [Entry("file", "/etc/ours", "caf\udce9\n"), Entry("link", "/opt/link", "/srv"), block(f"{HOME}/.bashrc")]


def kept(entries, key):
    switch([], entries, owner=PREFIX, run="run", entries_key=key)
    transaction.keep(PREFIX, "run")


def in_place():
    with unchanged():
        return latest_entries.key_if_in_place(PREFIX)


def test_whatever_a_switch_would_change_or_refuse_leaves_no_key():
    assert in_place() == ""
    kept(ENTRIES, "first")
    sh(f"echo 'alias l=ls' >> {HOME}/.bashrc")
    assert in_place() == "first"
    for damage in (
        "echo more >> /etc/ours",
        "chmod 600 /etc/ours",
        "rm /etc/ours; mkdir /etc/ours",
        "ln -sfn /tmp /opt/link",
        f"sed -i s/^ours/theirs/ {HOME}/.bashrc",
        f"sed -i '/<<< /d' {HOME}/.bashrc",
    ):
        sh(f"tar -cPf /tmp/saved /etc/ours /opt/link {HOME}/.bashrc; {damage}")
        assert in_place() == "", damage
        sh("rm -r /etc/ours; tar -xPf /tmp/saved")
        assert in_place() == "first", damage

    switch([], [Entry("file", "/etc/tried")], owner=f"{PREFIX} trial")
    assert in_place() == ""
    switch([], [*ENTRIES, Entry("file", "/etc/more")], owner=PREFIX, run="failed", entries_key="second")
    transaction.go_back(PREFIX, "failed")
    assert in_place() == ""

    kept(ENTRIES[:1], "third")
    (remembered,) = STATE.glob("journal/entries-*")
    put(str(remembered), "{")
    assert in_place() == ""
    restore()
    assert not remembered.exists()
