"""What the cases share: tiny real packages, and the host's state."""

import contextlib
import glob
import hashlib
import os
import pwd
import subprocess
import tempfile
from pathlib import Path

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._journal import restoration, switching
from plugins.module_utils._model.changes import Entry, Removal, identity
from tests.hosts import manifest

if not os.path.exists("/disposable-host"):
    raise RuntimeError("These cases purge the machine that they run on. Run test_cases.py instead.")

HOME = "/home/trainer"
STATE = Path("/var/lib/rankzero")
# Where the cases change things. Reading the rest of the image each time would take most of their time.
WATCHED = ("/etc", "/opt", "/home", "/srv", "/usr/local", "/mnt/elsewhere", "/mnt/small/data", "/var/lib/dpkg/status")
WATCHED += ("/var/lib/dpkg/alternatives", "/var/lib/dpkg/diversions")


def sh(script):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def put(path, content="text\n", mode=0o644, owner=None):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    Path(path).write_bytes(os.fsencode(content))
    if owner:
        os.chown(path, pwd.getpwnam(owner).pw_uid, pwd.getpwnam(owner).pw_gid)
    os.chmod(path, mode)
    return path


def library(letter):
    """A real shared library with the soname libLETTER.so.1."""
    zlib = Path(glob.glob("/usr/lib/*/libz.so.1")[0]).read_bytes()
    return zlib.replace(b"libz.so.1", f"lib{letter}.so.1".encode())


def state():
    return manifest.survey([*WATCHED, *glob.glob("/var/lib/dpkg/info/tiny*")])


def assert_as(before):
    found = manifest.differences(before, state())
    assert not found, "\n".join(found)


@contextlib.contextmanager
def unchanged():
    before = state()
    yield
    assert_as(before)


@contextlib.contextmanager
def refused(message):
    """The refusal has to come before any change."""
    with unchanged(), pytest.raises(Refusal, match=message):
        yield


def switch(removals=(), entries=(), expect=None, **options):
    return switching.switch(removals, entries, expect or {}, **options)


def restore():
    outcome = restoration.restore()
    assert outcome.problems == [], outcome.problems
    return outcome


def unowned(*paths):
    return Removal("nobody", paths=list(paths), identities={path: identity(os.lstat(path)) for path in paths})


def block(path, content="ours\n", position="end", **options):
    owner = "trainer" if path.startswith(HOME) else "root"
    return Entry("block", path, content, **{"owner": owner, "position": position, **options})


def deb(name, files, version="1", fields="", scripts=None):
    """Builds a package into /tmp/archive. Its files in /etc are conffiles."""
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        for path, content in files.items():
            put(root + path, content)
        header = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: Nobody <root@localhost>\n"
        put(f"{root}/DEBIAN/control", f"{header}{fields}Description: a test\n with a second line\n")
        sums = (f"{hashlib.md5(os.fsencode(content)).hexdigest()}  {path[1:]}\n" for path, content in files.items())
        put(f"{root}/DEBIAN/md5sums", "".join(sums))
        if conffiles := [f"{path}\n" for path in files if path.startswith("/etc/")]:
            put(f"{root}/DEBIAN/conffiles", "".join(conffiles))
        for script, text in (scripts or {}).items():
            put(f"{root}/DEBIAN/{script}", text if script == "triggers" else f"#!/bin/sh -e\n{text}\n", 0o755)
        sh(f"mkdir -p /tmp/archive; dpkg-deb -Znone --build {root} /tmp/archive/{name}_{version}_all.deb")
    return f"/tmp/archive/{name}_{version}_all.deb"


def publish():
    """Makes /tmp/archive the host's apt source, and leaves the lists for `prepare` to fetch."""
    stanzas = [
        f"{sh(f'dpkg-deb --field {path}')}\nFilename: ./{path.name}\nSize: {path.stat().st_size}\n"
        f"SHA256: {hashlib.sha256(path.read_bytes()).hexdigest()}\n"
        for path in Path("/tmp/archive").glob("*.deb")
    ]
    put("/tmp/archive/Packages", "\n".join(stanzas))
    put("/etc/apt/sources.list", "deb [trusted=yes] file:/tmp/archive ./\n")


def tiny_mpi_scripts(name, priority):
    """With an alternative and the ldconfig trigger. A script kills its whole run if /tmp/kill-in-SCRIPT exists."""
    link = f"/opt/tinycc tinycc /opt/{name}/bin/cc {priority} --slave /opt/tinyrun tinyrun /opt/{name}/bin/run"
    actions = {
        "preinst": "",
        "postinst": f"update-alternatives --install {link}",
        "prerm": f'[ "$1" != remove ] || update-alternatives --remove tinycc /opt/{name}/bin/cc',
        "postrm": "",
    }
    trap = "if rm /tmp/kill-in-{} 2>/dev/null; then kill -KILL 0; fi\n"
    return {"triggers": "activate-noawait ldconfig\n", **{one: trap.format(one) + actions[one] for one in actions}}


def install_tiny_mpi():
    """tinympi needs tinylib, which needs tinybase. tinyrival would win the alternative, but for a manual choice."""
    tools = {"/opt/tinympi/bin/cc": "cc\n", "/opt/tinympi/bin/run": "run\n", "/opt/tinympi/doc": "doc\n"}
    rival = {"/opt/tinyrival/bin/cc": "cc\n", "/opt/tinyrival/bin/run": "run\n"}
    files = {**tools, "/etc/tinympi/a.conf": "a\n", "/etc/tinympi/b.conf": "b\n"}
    packages = [
        deb("tinybase", {"/opt/tinybase/file": "base\n"}),
        deb("tinylib", {"/usr/local/lib/libt.so.1": library("t")}, fields="Depends: tinybase\n"),
        deb("tinympi", files, fields="Depends: tinylib (>= 1)\n", scripts=tiny_mpi_scripts("tinympi", 10)),
        deb("tinyrival", rival, scripts=tiny_mpi_scripts("tinyrival", 50)),
    ]
    sh(f"dpkg --install {' '.join(packages)}; rm -r /tmp/archive; apt-mark auto tinybase tinylib")
    sh("update-alternatives --set tinycc /opt/tinympi/bin/cc")
    return Removal("dpkg", ["tinympi", "tinylib"])


def rpm(name, files, version="1", fields=""):
    """Builds a package into /tmp/rpms. It owns /opt/NAME, and its files in /etc are configuration."""
    with tempfile.TemporaryDirectory() as top:
        for path, content in files.items():
            put(f"{top}/tree{path}", content)
        listed = "".join(f"%config {path}\n" for path in files if path.startswith("/etc/"))
        header = f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: test\nLicense: none\nBuildArch: noarch\n"
        body = f"%description\ntest\n%install\ncp -a {top}/tree/. %{{buildroot}}\n%files\n/opt/{name}\n{listed}"
        put(f"{top}/spec", f"{header}AutoReqProv: no\n{fields}{body}")
        macros = f"-D '_topdir {top}' -D '_rpmdir /tmp/rpms' -D '__os_install_post %{{nil}}'"
        sh(f"rpmbuild -bb --quiet {macros} {top}/spec")
    return f"/tmp/rpms/noarch/{name}-{version}-1.noarch.rpm"


def stray_mpi(root):
    """An unowned tree with every kind of name, in the loader cache."""
    put(f"{root}/lib/libs.so.1.0", library("s"), 0o755)
    put(f"{root}/bin/mpicc", "#!/bin/sh\n", 0o4750, "other")
    sh(f"cd {root}; ln bin/mpicc bin/mpicxx; ln -s /etc etc; ln -s loop loop; mkfifo pipe; mkdir -m 2700 empty")
    sh(f"echo {root}/lib >>/etc/ld.so.conf.d/stray.conf; ldconfig")
    return root


def activation(generation="1"):
    """One of each kind of entry, as `site` has them."""
    folder = f"/opt/rankzero/generations/{generation}"
    return [
        Entry("file", f"{folder}/lib/note", f"generation {generation}\n"),
        Entry("link", "/opt/rankzero/current", f"generations/{generation}"),
        Entry("file", "/etc/ld.so.conf.d/000-rankzero.conf", f"{folder}/lib\n"),
        block("/etc/hosts", f"10.0.0.{generation} node1\n"),
        block(f"{HOME}/.bashrc", f": generation {generation}\n", "guard"),
        Entry("directory", f"{HOME}/.ssh", mode=0o700, owner="trainer"),
        block(f"{HOME}/.ssh/config", "Host node1\n", "start", mode=0o600),
    ]


def use_small_disk_for_state():
    os.mkdir("/mnt/small/state")
    STATE.symlink_to("/mnt/small/state")


def fill_small_disk(leaving=0):
    Path("/mnt/small/filler").unlink(missing_ok=True)
    free = os.statvfs("/mnt/small")
    Path("/mnt/small/filler").write_bytes(bytes(max(0, free.f_bavail * free.f_frsize - leaving)))


def free_small_disk():
    os.unlink("/mnt/small/filler")


def install_tiny_rpms():
    files = {"/opt/rmpi/bin/cc": "cc\n", "/opt/rmpi/doc": "", "/etc/rmpi.conf": "a\n"}
    sh(f"rpm --install {rpm('rlib', {'/opt/rlib/lib': 'lib'})}")
    sh(f"rpm --install {rpm('rmpi', files, fields='Requires: rlib' + chr(10))}")
    return Removal("rpm", ["rmpi", "rlib"])
