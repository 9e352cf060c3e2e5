import pytest

from lab import images
from tests.hosts.loader.direct import MANIFEST, MOUNTS, Host
from tests.hosts.support import module

CONF = "/etc/ld.so.conf.d/rz.conf"
PREPARE = r"""
mkdir /srv/parts && cd /srv/parts
gcc -shared -x c /dev/null -Wl,-soname,libq.so.1 -o libq.so.1.0
gcc -m32 -c -x c /dev/null -o twin.o && ld -m elf_i386 -shared -soname libq.so.1 twin.o -o twin
echo 'int main() {}' | gcc -x c - -x none -Wl,--no-as-needed libq.so.1.0 -o program
"""
RESET = """
rm -rf /opt/* /etc/ld.so.conf.d/rz*
echo 'include /etc/ld.so.conf.d/*.conf' > /etc/ld.so.conf
for copy in a b; do install -D -t /opt/$copy /srv/parts/libq.so.1.0; done
ldconfig
"""


@pytest.fixture(scope="module")
def started(fleet_of):
    host = Host(fleet_of([images.polluted()], options=MOUNTS))
    host.sh(PREPARE)
    return host


@pytest.fixture
def host(started):
    """Has a copy of libq.so.1 in /opt/a and in /opt/b, and neither is listed."""
    started.sh(RESET)
    return started


def listed(*folders):
    return f"printf '%s\\n' {' '.join(folders)} > {CONF}"


def violation(host, **rules):
    result = host.module("ldconfig_verify", **rules)
    assert result["failed"]
    (only,) = result["violations"]
    assert result["msg"] == f"{only['problem']}\n  Cause:  {only['cause']}\n  Remedy: {only['remedy']}"
    return only


def test_the_four_modules_through_ansible(host):
    assert module(host.fleet, "node1", "ldconfig", name="rz", paths=["/opt/a"])["changed"]
    info = module(host.fleet, "node1", "ldconfig_info", become=False)
    assert not info["stale"]
    owners = {(each["soname"], each["owner"]) for each in info["libraries"]}
    assert {("libmpi.so.40", "nobody"), ("libmpi.so.40", "dpkg:libopenmpi3"), ("libq.so.1", "nobody")} <= owners
    verified = module(host.fleet, "node1", "ldconfig_verify", absent=["libq*.1"], present={"libc.so.6": "/lib"})
    assert [each["origin"] for each in verified["violations"]] == [f"{CONF}:1"]
    linkage = module(host.fleet, "node1", "linkage_info", paths=["/srv/parts/program", "/missing", "/etc/passwd"])
    assert linkage["files"]["/srv/parts/program"]["libq.so.1"] == "/opt/a/libq.so.1.0"
    assert (linkage["files"]["/missing"], linkage["files"]["/etc/passwd"]) == (None, None)
    assert "no ELF file" in linkage["problems"]["/etc/passwd"]


@pytest.mark.parametrize(
    ("drift", "reason"),
    [
        ("rm /opt/a/*", "/opt/a/libq.so.1 is cached, but is gone"),
        (listed("/opt/a"), "/opt/b/libq.so.1 is cached, but is no longer searched"),
        (f"cp -a /opt/a /opt/c; echo /opt/c >> {CONF}; touch -d 2001-01-01 {CONF}", "/opt/c/libq.so.1 is not cached"),
        (listed("/opt/b", "/opt/a"), "the copies of libq.so.1 are cached in another order than ld.so.conf gives"),
        ("rm /opt/a/libq.so.1", "/opt/a/libq.so.1 is not a link to libq.so.1.0"),
        ("cp /opt/a/libq.so.1.0 /opt/a/libq.so.1.1", "/opt/a/libq.so.1 is not a link to libq.so.1.1"),
        ("echo junk > /etc/ld.so.cache", "/etc/ld.so.cache is missing or damaged"),
    ],
)
def test_a_stale_cache_is_found_without_a_change_and_refreshed_once(host, drift, reason):
    before = host.sh(f"{listed('/opt/a', '/opt/b')}; ldconfig; {drift}; {MANIFEST}")
    assert host.module("ldconfig", check_mode=True)["stale_reasons"] == [reason]
    assert host.sh(MANIFEST) == before
    assert host.module("ldconfig")["changed"]
    assert not host.module("ldconfig")["changed"]


def test_no_false_staleness(host):
    host.sh(f"""
        install -D /srv/parts/twin /opt/twin/libq.so.1
        install -D -t /opt/b/glibc-hwcaps/x86-64-v2 /srv/parts/libq.so.1.0
        install -D /srv/parts/libq.so.1.0 /opt/real/libq.so.1; cp /opt/real/libq.so.1 /opt/real/libq.so.1.5
        mkdir /opt/alias; ln -s /opt/a/libq.so.1.0 /opt/alias/libother.so.7
        head -c 100 /srv/parts/libq.so.1.0 > /opt/b/libcut.so.1; ln -s libloop.so /opt/b/libloop.so
        cp -a /opt/a $'/opt/odd: \\xff {{{{ x }}}}'; chmod 700 /opt/a
        {listed("/opt/*", "/opt/missing")}; ldconfig; touch -d tomorrow {CONF} /opt/b /opt/b/libq.so.1.0""")
    for user in ("root", images.USER):
        info = host.module("ldconfig_info", as_user=user)
        assert (info["stale"], info["stale_reasons"]) == (False, [])
    arch = {each["path"]: each["arch"] for each in info["libraries"]}
    assert (arch["/opt/twin/libq.so.1"], arch["/opt/odd: \\xff {{ x }}/libq.so.1"]) == ("i386", "x86_64")


def test_a_file_is_written_changed_and_removed_and_nothing_is_lost(host):
    def winner():
        return host.module("linkage_info", path="/srv/parts/program")["libraries"]["libq.so.1"]

    before = host.sh(MANIFEST)
    assert host.module("ldconfig", name="rz", paths=["/opt/a"], check_mode=True)["diff"]["after"] == "/opt/a\n"
    assert host.sh(MANIFEST) == before
    assert host.module("ldconfig", name="rz", paths=["/opt/a", "/opt/b"])["changed"]
    assert winner() == "/opt/a/libq.so.1.0"
    before = host.sh(MANIFEST)
    assert not host.module("ldconfig", name="rz", paths=["/opt/a", "/opt/b"])["changed"]
    assert host.sh(MANIFEST) == before
    first = host.module("ldconfig", name="rz", paths=["/opt/b"])["backup_file"]
    assert winner() == "/opt/b/libq.so.1.0"
    second = host.module("ldconfig", name="rz", state="absent")["backup_file"]
    assert winner() is None
    assert host.sh(f"cat {first} {second}").split() == ["/opt/a", "/opt/b", "/opt/b"]
    assert not host.module("ldconfig", name="rz", state="absent")["changed"]


def test_bad_input_changes_nothing(host):
    before = host.sh(f"ln -s /etc/passwd /etc/ld.so.conf.d/rz-link.conf; {MANIFEST}")
    assert "not an absolute path" in host.module("ldconfig", name="rz", paths=["opt"])["cause"]
    assert "is empty" in host.module("ldconfig", name="rz")["cause"]
    assert "is a link" in host.module("ldconfig", name="rz-link", paths=["/opt/a"])["cause"]
    assert "sudo" in host.module("ldconfig", name="rz", paths=["/opt/a"], as_user=images.USER)["remedy"]
    assert "not an absolute path" in host.module("ldconfig_verify", absent_paths=[""])["cause"]
    assert "no such account" in host.module("linkage_info", paths=["/bin/ls"], user="nemo")["cause"]
    assert host.sh(MANIFEST) == before
    host.sh("echo /usr/local/lib > /etc/ld.so.conf")
    assert "includes it" in host.module("ldconfig", name="rz", paths=["/opt/a"])["cause"]
    assert "sudo" in host.module("ldconfig", as_user=images.USER)["remedy"]


def test_present_judges_the_real_file_of_the_native_winner(host):
    rule = {"present": {"libq.so.1": "/opt/a"}}
    host.sh(f"install -D /srv/parts/twin /opt/twin/libq.so.1; {listed('/opt/twin', '/opt/a', '/opt/b')}")
    assert "cache is stale" in violation(host, **rule)["cause"]
    assert violation(host, fresh=True)["soname"] is None
    host.sh("ldconfig; ln -s a /opt/current")
    assert host.module("ldconfig_verify", present={"libq.so.1": "/opt/current/"}, fresh=True)["violations"] == []
    host.sh("cp -a /opt/a /opt/ab; ln -sf /opt/ab/libq.so.1.0 /opt/a/libq.so.1")
    assert violation(host, **rule)["problem"] == "libq.so.1 resolves to /opt/ab/libq.so.1.0, not to /opt/a."
    host.sh("rm /opt/a/*")
    assert "does not exist" in violation(host, **rule)["problem"]


def test_a_copy_for_this_processor_beats_an_earlier_folder(host):
    rule = {"present": {"libq.so.1": "/opt/a"}}
    host.sh(f"install -Dt /opt/b/glibc-hwcaps/unknown /opt/b/*.0; {listed('/opt/a', '/opt/b')}; ldconfig")
    assert host.module("ldconfig_verify", **rule)["violations"] == []
    host.sh("mv /opt/b/glibc-hwcaps/unknown /opt/b/glibc-hwcaps/x86-64-v2; ldconfig")
    assert violation(host, **rule)["path"] == "/opt/b/glibc-hwcaps/x86-64-v2/libq.so.1.0"


def test_bans_name_the_owner_and_the_origin(host):
    found = host.module("ldconfig_verify", absent=["libmpi.so.4?"])["violations"]
    assert [(each["owner"], each["origin"].partition(":")[0]) for each in found] == [
        ("nobody", "/etc/ld.so.conf.d/mpi.conf"),
        ("dpkg:libopenmpi3", "/etc/ld.so.conf.d/x86_64-linux-gnu.conf"),
    ]
    merged = violation(host, absent_paths=["/usr/lib/x86_64-linux-gnu/libz.so.1"])
    assert merged["path"] == "/lib/x86_64-linux-gnu/libz.so.1"
    host.sh(f"{listed('/opt/a')}; ldconfig; rm -r /opt/a")
    assert "stale" in violation(host, absent_paths=["/opt/a/"])["cause"]
    host.sh(f"install -D /srv/parts/twin /opt/ab/libq.so.1; {listed('/opt/ab')}; ldconfig")
    assert host.module("ldconfig_verify", absent=["libq.*"], absent_paths=["/opt/a"])["violations"] == []


def test_root_traces_another_users_file_without_its_privileges(host):
    def found(path, **options):
        result = host.module("linkage_info", path=path, env={"LD_LIBRARY_PATH": "/opt/a"}, **options)
        return result["libraries"]["libq.so.1"]

    host.sh(f"""
        ldconfig -n /opt/a; chmod 700 /opt/a
        install -o {images.USER} /srv/parts/program /opt/theirs; install -m 777 /srv/parts/program /opt/anyones""")
    assert found("/srv/parts/program") == "/opt/a/libq.so.1.0"
    assert found("/srv/parts/program", user=images.USER) is None
    assert (found("/opt/theirs"), found("/opt/anyones")) == (None, None)
