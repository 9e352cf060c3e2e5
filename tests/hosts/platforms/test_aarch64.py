"""The loader modules on real aarch64 files: Debian's arm64 packages and MPICH's wheel.

The host is a stand-in for an Arm machine. Its ldconfig and its loader are arm64's, which qemu runs, and Python stays
x86_64. qemu is started by name, so the kernel needs no binfmt entry.
"""

import re
import subprocess
import sys

import pytest

from lab import images
from tests.hosts.loader.direct import MOUNTS, Host

pytestmark = pytest.mark.long

SYSTEM = "/usr/lib/aarch64-linux-gnu"
PROTOC = "/srv/arm/usr/bin/protoc"
PACKAGES = """
export DEBIAN_FRONTEND=noninteractive
dpkg --add-architecture arm64
apt-get update
protoc=$(dpkg-query --show --showformat '${Package}\\n' 'libprotoc[0-9]*' | sort -V | tail -n 1)
apt-get install --yes --no-install-recommends $protoc:arm64
cd /tmp
# Unpacked, not installed: qemu's package would try to register itself with the kernel.
apt-get download qemu-user-static libc-bin:arm64 coreutils:arm64 protobuf-compiler:arm64
for package in *_arm64.deb; do dpkg-deb --extract $package /srv/arm; done
dpkg-deb --fsys-tarfile qemu-user-static_*.deb | tar -x -C /srv ./usr/bin/qemu-aarch64-static
rm *.deb
apt-get clean
"""
# Static, because LD_TRACE_LOADED_OBJECTS is meant for the emulated loader alone.
LAUNCHER = """
#include <unistd.h>
int main(int count, char **given) {
  char *command[64] = {"/srv/usr/bin/qemu-aarch64-static", "-0", given[0], PROGRAM};
  for (int n = 1; n < count && n < 60; n++) command[n + 3] = given[n];
  return execv(command[0], command);
}
"""
BECOME_ARM = f"""
emulate() {{ rm $1; gcc -static -DPROGRAM="\\"$2\\"" /tmp/launcher.c -o $1; }}
emulate /lib/ld-linux-aarch64.so.1 {SYSTEM}/ld-linux-aarch64.so.1
emulate /sbin/ldconfig $(find /srv/arm -type f -name ldconfig -path '*sbin*')
cp /srv/arm/usr/bin/env /usr/bin/env
rm /etc/ld.so.conf.d/x86_64-linux-gnu.conf /etc/ld.so.cache /var/cache/ldconfig/aux-cache
rm -r /usr/local/lib/*  # arm64's ldconfig would cache these x86_64 files as its own
ldconfig
"""


def start(fleet_of):
    return Host(fleet_of([images.derived("arm64", images.polluted(), PACKAGES)], options=MOUNTS))


@pytest.fixture(scope="module")
def host(fleet_of, tmp_path_factory):
    """Has MPICH in /opt/mpich, which the loader does not know."""
    folder = tmp_path_factory.mktemp("wheel")
    options = ["--only-binary=:all:", "--platform=manylinux_2_28_aarch64", "--no-deps", f"--dest={folder}"]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, "mpich==5.0.2"], check=True)
    started = start(fleet_of)
    unpack = "cat > /tmp/wheel; python3 -m zipfile --extract /tmp/wheel /tmp/site; mv /tmp/site/*.data/data /opt/mpich"
    started.fleet.root("node1", unpack, stdin=next(folder.glob("*.whl")).read_bytes())
    started.fleet.root("node1", f"cat > /tmp/launcher.c\n{BECOME_ARM}", stdin=LAUNCHER.encode())
    return started


def test_elf_files_read_as_readelf_reads_them(host):
    files = host.sh(f"find {SYSTEM} /opt/mpich/lib -name gconv -prune -o -type f -name '*.so.*' -print").split()
    files += [PROTOC, "/opt/mpich/bin/hydra_pmi_proxy"]
    assert len(files) > 20
    code = "import json; from plugins.module_utils._system import elf"
    described = host.python(f"{code}; print(json.dumps([vars(elf.read(file)) for file in {files}]))")
    listings = host.sh(f"readelf --wide --dynamic --segments {' '.join(files)}").split("File: ")[1:]
    for ours, listing in zip(described, listings, strict=True):
        assert (ours["arch"], ours["bits"]) == ("aarch64", 64)
        for field in ("needed", "rpath", "runpath"):
            values = re.findall(rf"\({field.upper()}\).*\[(.*)\]", listing)
            assert ours[field] == [part for value in values for part in value.split(":")]
        assert ours["soname"] == next(iter(re.findall(r"\(SONAME\).*\[(.*)\]", listing)), None)
        assert ours["interpreter"] == next(iter(re.findall(r"program interpreter: (.*)\]", listing)), None)
    assert any(each["rpath"] or each["runpath"] for each in described)

    assert host.python(f"{code}; print(json.dumps(elf.read('/opt/mpich/lib/libmpi.so')))") is None  # a linker script

    library = "/opt/mpich/lib/libmpi.so.12"
    defined = host.python(f"{code}; print(json.dumps(sorted(elf.symbols({library!r}).defined)))")
    listed = host.sh(f"nm --dynamic --defined-only --without-symbol-versions --format=just-symbols {library}")
    assert set(defined) == set(listed.split()) >= {"MPI_Init"}


def test_ldconfig_info_lists_what_ldconfig_does(host):
    info = host.module("ldconfig_info")
    printed = re.findall(r"\t(\S+) \(libc6,AArch64.*\) => (.*)", host.sh("ldconfig -p"))
    assert [(each["soname"], each["path"]) for each in info["libraries"]] == printed
    assert {each["arch"] for each in info["libraries"]} == {"aarch64"}
    assert not info["stale"], info["stale_reasons"]
    (protobuf,) = (each for each in info["libraries"] if re.fullmatch(r"libprotobuf\.so\.\d+", each["soname"]))
    assert protobuf["realpath"].startswith(SYSTEM)
    assert protobuf["owner"].startswith("dpkg:libprotobuf")


def test_ldconfig_verify_fails_until_the_folder_is_cached(host):
    rules = {"present": {"libmpi.so.12": "/opt/mpich"}, "fresh": True}
    assert "holds it for aarch64" in host.module("ldconfig_verify", **rules)["msg"]
    host.sh("echo /opt/mpich/lib > /etc/ld.so.conf.d/mpich.conf")
    assert "/opt/mpich/lib/libmpi.so.12 is not cached" in host.module("ldconfig_verify", **rules)["msg"]
    assert host.module("ldconfig")["changed"]
    assert host.module("ldconfig_verify", **rules)["violations"] == []
    (banned,) = host.module("ldconfig_verify", absent=["libprotobuf.so.*"])["violations"]
    assert "aarch64-linux-gnu" in banned["path"]


def test_linkage_info_follows_the_arm_loader(host):
    found = host.module("linkage_info", path=PROTOC)["libraries"]
    assert {path.rpartition("/")[0] for path in found.values()} == {SYSTEM}
    (soname,) = (name for name in found if name.startswith("libprotobuf."))
    host.sh(f"install -D {found[soname]} /opt/stray/{soname}")
    # The loader passes over the x86_64 copy that comes first.
    search = {"LD_LIBRARY_PATH": "/usr/lib/x86_64-linux-gnu:/opt/stray"}
    assert host.module("linkage_info", path=PROTOC, env=search)["libraries"][soname] == f"/opt/stray/{soname}"

    bundled = host.module("linkage_info", path="/opt/mpich/lib/libmpi.so.12")["libraries"]
    assert any(path.startswith("/opt/mpich/") for path in bundled.values())
    host.sh("install -D /opt/mpich/lib/libmpi.so.12 /opt/alone/libmpi.so.12")
    assert None in host.module("linkage_info", path="/opt/alone/libmpi.so.12")["libraries"].values()
    assert "built for x86_64 (64-bit), and this host is aarch64" in host.module("linkage_info", path="/bin/ls")["msg"]


def test_an_x86_host_does_not_take_an_arm_cache_or_program_for_its_own(fleet_of):
    other = start(fleet_of)
    assert "built for aarch64 (64-bit), and this host is x86_64" in other.module("linkage_info", path=PROTOC)["msg"]
    other.sh("/srv/usr/bin/qemu-aarch64-static $(find /srv/arm -type f -name ldconfig -path '*sbin*')")
    assert other.module("ldconfig_info")["stale"]
    assert (
        "libc.so.6 is not in the loader's cache" in other.module("ldconfig_verify", present={"libc.so.6": "/"})["msg"]
    )
