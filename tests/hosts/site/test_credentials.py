"""Addresses with credentials work, and nothing that a run leaves or prints has them."""

import contextlib
import shutil
import subprocess
import zipfile

import pytest

from lab import engine, images
from plugins.plugin_utils._components import mpich
from plugins.plugin_utils._pip import placeholders
from plugins.plugin_utils._sources import origins
from plugins.plugin_utils._store.store import Store
from plugins.plugin_utils._versions import catalog
from tests.hosts import guarded
from tests.hosts.guarded import ENCODED, MARK
from tests.hosts.support import changes, variables

SITE = ("rankzero.stack.site", "-vvv", "--diff", "--skip-tags=proof")
WHEEL = "models-1.0-py3-none-any.whl"
_SYSLOG = """
import os, socket
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind("/dev/log")
os.chmod("/dev/log", 0o666)
log = open("/var/log/syslog", "ab", buffering=0)
if os.fork() == 0:
    while True:
        log.write(listener.recv(1 << 20) + b"\\n")
"""
_SEARCH = f"grep -rlsF {MARK} /etc /home /opt /root /tmp /var/log /var/tmp /var/*/rankzero || :"


@contextlib.contextmanager
def tunnel(fleet, server):
    command = ["ssh", "-F", fleet.ssh_config, "-R", f"{server.server_port}:{server.place}", "node1", "echo open; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"open\n"
        yield


@pytest.fixture
def fleet(fleet_of):
    started = fleet_of([images.polluted()], variables={"rankzero_components": [], "rankzero_conflicts": "shadow"})
    started.root("node1", "python3 - >/dev/null 2>&1", stdin=_SYSLOG.encode())
    return started


def output(done):
    assert changes(done) > 0
    return done.stdout + done.stderr


def test_a_mirror_and_a_store_and_a_receipt_that_holds_one(fleet, tmp_path):
    arch, kept = fleet.root("node1", "uname -m"), Store(str(engine.STATE / "store"))
    (mirror := tmp_path / "mirror").mkdir()
    for source in (mpich.wheel(arch), catalog.tool("patchelf", arch)):
        shutil.copy(kept.source(source.sha256) or origins.obtain(source, kept, ""), mirror / source.file)
    with guarded.serving(tmp_path) as server, tunnel(fleet, server):
        places = {"store": tmp_path / "store", "lock": tmp_path / "stack.lock", "write_lock": True}
        own = {
            "mirror": f"http://{server.place}/mirror?sig={ENCODED}",
            "store_url": f"http://ann:{ENCODED}@{server.place}/store",
        }
        said = output(fleet.playbook(*SITE, *variables(**places, **own, manage_packages=False)))
    assert [path.partition("-")[0] for path in server.admitted] == [
        "/mirror/mpich",
        "/mirror/patchelf",
        "/store/artifacts/mpich",
        "/store/artifacts/proof",
    ]
    assert "through the controller" not in said
    assert MARK not in said
    assert "download: Invoked with" in fleet.root("node1", "cat /var/log/syslog")
    assert (fleet.root("node1", _SEARCH), guarded.leaks(tmp_path)) == ("", [])

    held = f'"python_requirements": ["models @ https://{MARK}@example.org/{WHEEL}"]'
    fleet.root("node1", f"""sed -i 's|"python_requirements": \\[\\]|{held}|' /opt/rankzero/receipt.json""")
    assert fleet.root("node1", _SEARCH) == "/opt/rankzero/receipt.json"
    said = output(fleet.playbook("rankzero.stack.members", "-vvv", "--diff", *variables(store=places["store"])))
    assert MARK not in said
    assert f"https://example.org/{WHEEL}" in fleet.root("node1", "cat /opt/rankzero/receipt.json")
    # To the journal that edit was someone else's, so it keeps the file.
    assert fleet.root("node1", _SEARCH.replace("grep", "grep --exclude-dir=quarantine")) == ""


@pytest.mark.long
def test_a_requirement_whose_token_changes(fleet, tmp_path):
    with zipfile.ZipFile(placeholders.write(tmp_path, "models", "1.0"), "a") as wheel:
        wheel.writestr("models-1.0.dist-info/RECORD", "")
    with guarded.serving(tmp_path) as server:

        def site(url):
            places = {"store": tmp_path / "store", "lock": tmp_path / "stack.lock", "write_lock": True}
            return fleet.playbook(*SITE, *variables(**places, frameworks=[], python_requirements=[f"models @ {url}"]))

        assert MARK not in output(site(f"http://{ENCODED}@{server.place}/{WHEEL}"))
        assert changes(site(f"http://{server.place}/{WHEEL}?sig={ENCODED}")) == 0
    assert "models-1.0" in fleet.root("node1", "ls /opt/rankzero/current/python/lib/*/site-packages")
    assert "switch: Invoked with" in fleet.root("node1", "cat /var/log/syslog")
    assert (fleet.root("node1", _SEARCH), guarded.leaks(tmp_path)) == ("", [])
