"""Files that no package owns. AWS's and HPC-X's layouts are stand-ins, made of the Open MPI in /usr/local/mpi."""

import pytest

from lab import images
from plugins.module_utils._base.errors import Refusal
from tests.hosts import software
from tests.hosts.loader.direct import MOUNTS
from tests.hosts.scan.scanner import Scanner, actions, copy_at, moved, plan_of
from tests.hosts.support import module

PREPARE = r"""
useradd --create-home bob
mkdir /srv/etc
cp -a /etc/profile.d /etc/ld.so.conf.d /home/trainer/.bashrc /srv/etc/
cat >/srv/parts/job.c <<END
#include <mpi.h>
#include <unistd.h>
int main(int count, char **words) { int major, minor; MPI_Get_version(&major, &minor); return count > 1 && pause(); }
END
gcc -I/usr/local/mpi/include /srv/parts/job.c /usr/local/mpi/lib/libmpi.so -o /srv/parts/job
"""
RESET = """
rm -rf /opt/* /mnt/share /etc/ld.so.preload /home/*/* /home/*/.local /home/*/.conda /etc/profile.d /etc/ld.so.conf.d
cp -a /srv/etc/*.d /etc/; cp -a /srv/etc/.bashrc /home/trainer/
"""
ODD = r"""$'/opt/a b "c\' {{ 1 + 1 }}\n\xff\\'"""
ODD_ESCAPED = "/opt/a b \"c' {{ 1 + 1 }}\n\\xff\\\\"


def mpi_in(*folders):
    return "".join(f"mkdir -p {folder}; cp -a /usr/local/mpi/. {folder}\n" for folder in folders)


@pytest.fixture(scope="module")
def started(fleet_of):
    fleet = fleet_of([images.polluted()], options=MOUNTS)
    software.conda_environment(fleet, "node1", "/srv/parts/openmpi", "--no-deps", "openmpi=3.1.0")
    software.conda_environment(fleet, "node1", "/srv/parts/mpich", "--no-deps", "mpich=3.2.1")
    software.conda_environment(fleet, "node1", "/srv/parts/protobuf", "--no-deps", "libprotobuf=3.5.2")
    fleet.root("node1", PREPARE)
    return Scanner(fleet)


@pytest.fixture
def host(started):
    started.sh(RESET)
    return started


@pytest.mark.parametrize(
    ("owner", "in_front"), [("nobody", "/srv/private/lib"), ("trainer", "/opt/rankzero/pkgs/openmpi-1/lib")]
)
def test_a_program_keeps_its_copy_although_the_job_users_shell_has_another_in_front(host, owner, in_front):
    """Other users do not have that shell, and the stack's MPI is in front only until the next one.

    An empty library stands in for the other MPI.
    """
    host.sh(f"""
        install -D -o {owner} /srv/parts/job /opt/solver/bin/job
        mkdir -p {in_front}; gcc -shared -x c /dev/null -Wl,-soname,libmpi.so.40 -o {in_front}/libmpi.so.40
        sed -i '1i export LD_LIBRARY_PATH={in_front}' /home/trainer/.bashrc
    """)
    assert actions(plan_of(host.scan()), "/usr/local/mpi") == {"keep"}


def test_a_folder_moves_whole_only_if_it_holds_nothing_else(host):
    host.sh("""
        for name in openmpi mpich protobuf; do cp -a /srv/parts/$name /opt/$name-x; rm -r /opt/$name-x/conda-meta; done
        cp -a /opt/openmpi-x /opt/openmpi-mixed; cd /opt/openmpi-mixed
        touch notes.txt bin/mpirun.sh lib/libvtk.so.1 include/mpi_utils.h
        ln -s /usr/lib/x86_64-linux-gnu/libz.so.1 lib/libmpi_f77.so.1
    """)
    scan = host.scan()
    versions = {copy["prefix"]: copy["version"] for copy in scan["copies"] if copy["prefix"].endswith("-x")}
    assert versions == {"/opt/openmpi-x": "3.1.0", "/opt/mpich-x": "3.2.1", "/opt/protobuf-x": "3.5.2"}
    going = moved(plan_of(scan))
    assert going >= versions.keys()
    mixed = {path.removeprefix("/opt/openmpi-mixed") for path in going}
    assert mixed >= {"/bin/mpirun", "/bin/orted", "/lib/libopen-pal.so.40", "/lib/openmpi", "/include/mpi.h"}
    assert not mixed & {"", "/notes.txt", "/bin/mpirun.sh", "/lib/libvtk.so.1", "/include/mpi_utils.h"}
    assert "/lib/libmpi_f77.so.1" not in mixed


def test_single_files_are_found_by_content_wherever_they_reach_from(host):
    host.sh("""
        mkdir -p /opt/{run,build,pc,cache,fake/lib} ~trainer/.local/lib; from=/usr/lib/x86_64-linux-gnu
        cp -L /srv/parts/openmpi/lib/libmpi.so /opt/run/libmpi.so.12
        cp /srv/parts/mpich/lib/libmpi.a /opt/build/
        cp $from/pkgconfig/protobuf.pc /opt/pc/
        cp -L /srv/parts/protobuf/lib/libprotobuf.so /opt/cache/libwire.so.1
        cp -a /srv/parts/protobuf/lib/libprotobuf.so.* $from/libprotobuf.so.32* ~trainer/.local/lib
        cp -L $from/libz.so.1 /opt/fake/lib/libmpi.so.40
        sed -i '1i export LD_LIBRARY_PATH=/opt/run:/opt/fake/lib LIBRARY_PATH=/opt/build' ~trainer/.bashrc
        echo 'export PKG_CONFIG_PATH=/opt/pc' >/etc/profile.d/pc.sh
        echo /opt/cache >/etc/ld.so.conf.d/wire.conf; ldconfig
    """)
    copies = [copy for copy in host.scan()["copies"] if not copy["prefix"].startswith("/usr")]
    assert [(copy["kind"], copy["version"], copy["prefix"], copy["reached_by"][-1]) for copy in copies] == [
        ("mpich", "", "/opt/build", "LIBRARY_PATH of the ssh command"),
        ("openmpi", "3.1.0", "/opt/run", "LD_LIBRARY_PATH of the ssh command"),
        ("protobuf", "3.21", "/home/trainer/.local", "~/.local"),
        ("protobuf", "3.5", "/home/trainer/.local", "~/.local"),
        ("protobuf", "3.5", "/opt/cache", "the loader cache"),
        ("protobuf", "3.21.12", "/opt/pc", "PKG_CONFIG_PATH of the login shell"),
    ]


def test_what_is_only_reported_or_shadowed(host):
    places = ("/opt/amazon/openmpi", "/opt/hpcx-v2.18/ompi", "/opt/solver/mpi", "/home/bob/mpi", "/opt/rankzero/mpi")
    host.sh(f"""{mpi_in(*places)}
        echo 'HPC-X v2.18' >/opt/hpcx-v2.18/VERSION; ln -s hpcx-v2.18 /opt/current; ln -s /opt/amazon /home/bob/aws
        cp -a /srv/parts/openmpi /home/bob/env; chown -R bob: /home/bob
        ln -s /opt/rankzero/mpi/lib/libmpi.so.40 /opt/solver/mpi/lib/libmpi.so.12
    """)
    scan = host.scan()
    assert [copy_at(scan, place)["vendor"] for place in places[:3]] == ["AWS", "HPC-X", ""]
    plan = plan_of(scan)
    assert [actions(plan, place) for place in places] == [{"shadow"}, {"purge"}, {"report"}, {"report"}, set()]
    assert actions(plan, "/home/bob/env") == {"report"}
    assert actions(plan_of(scan, keep=["/opt/current"]), places[1]) == {"keep"}
    plan = plan_of(scan, remove=["/home/bob", "/opt/solver"])
    assert [actions(plan, place) for place in (*places[:4], "/home/bob/env")] == [{"shadow"}, *[{"purge"}] * 4]
    assert not moved(plan) & {"/opt/solver/mpi", "/opt/solver/mpi/lib/libmpi.so.12"}


def test_a_users_records_and_links_claim_nothing_outside_their_own_folders(host):
    host.sh(f"""{mpi_in("/opt/solver/mpi")}
        cp -a /srv/parts/openmpi ~bob/env; cd ~bob; ln -s /opt/solver/mpi .local
        sed -i 's|"files": \\[|&"../../../usr/local/mpi/lib/libmpi.so.40",|' env/conda-meta/openmpi-*.json
        grep -q usr/local/mpi env/conda-meta/openmpi-*.json
        mkdir -p other/conda-meta; ln -s /opt/solver/mpi/lib other/lib
        echo '{{"files": ["lib/libmpi.so.40"]}}' >other/conda-meta/openmpi-1-0.json; chown -hR bob: .
    """)
    scan = host.scan()
    assert actions(plan_of(scan), "/opt/solver/mpi") == {"report"}
    (part,) = copy_at(scan, "/home/bob/env")["parts"]
    assert all(path.startswith("/home/bob/env/") for path in part["libraries"])


def test_a_program_keeps_the_copy_that_it_loads_and_no_other(host):
    host.sh(f"""{mpi_in("/opt/mpi-a", "/opt/mpi-b")}
        mkdir -p ~trainer/project/build; cd ~trainer/project/build
        gcc -I/opt/mpi-a/include /srv/parts/job.c /opt/mpi-a/lib/libmpi.so -Wl,-rpath,/opt/mpi-a/lib -o solver
        site=~trainer/venv/lib/python3.11/site-packages; mkdir -p $site/ring-1.0.dist-info
        touch ~trainer/venv/pyvenv.cfg
        gcc -shared -fPIC -I/opt/mpi-a/include /srv/parts/job.c /usr/local/mpi/lib/libmpi.so -o $site/ring.so
        echo ring.so,, >$site/ring-1.0.dist-info/RECORD
    """)
    scan = host.scan()
    site = "/home/trainer/venv/lib/python3.11/site-packages"
    assert {copy["prefix"]: copy["needed_by"] for copy in scan["copies"] if copy["needed_by"]} == {
        "/opt/mpi-a": ["/home/trainer/project/build/solver"],
        "/usr/local/mpi": [f"ring (pip, {site})"],
    }
    plan = plan_of(scan)
    assert [actions(plan, place) for place in ("/opt/mpi-a", "/opt/mpi-b")] == [{"keep"}, {"purge"}]
    assert "libmpi.so.40" in plan.needed_sonames
    assert "/opt/mpi-a" in moved(plan_of(scan, allow_dependents=True))


def test_a_running_job_stops_the_purge(host):
    pid = host.sh("""
        setpriv --reuid bob /srv/parts/job wait >/dev/null 2>&1 &
        timeout 30 sh -c "until grep -q libmpi /proc/$!/maps; do sleep 0.1; done"; echo $!
    """)
    scan = host.scan()
    host.sh(f"kill {pid}")
    with pytest.raises(Refusal, match=rf"Process {pid} of bob \(/srv/parts/job wait\) maps /usr/local/mpi/lib/"):
        plan_of(scan)


def test_a_preloaded_library_stays(host):
    host.sh("echo /usr/local/lib/libprotobuf-lite.so.32 >/etc/ld.so.preload")
    plan = plan_of(host.scan())
    assert "/usr/local/bin/protoc" in moved(plan) and "/usr/local/lib/libprotobuf-lite.so.32" not in moved(plan)
    assert any(str(decision).endswith("preloaded through /etc/ld.so.preload") for decision in plan.decisions)


def test_odd_names_loops_and_damaged_files_and_nothing_found_is_run(host):
    host.sh(f"""{mpi_in(ODD)}
        mkdir -p /opt/odd/{{lib,bin,include}}; cd /opt/odd
        ln -s libmpi.so lib/libmpi.so; ln -s .. lib/up; ln -s /opt/odd/pkgconfig lib/pkgconfig; ln -s lib/pkgconfig .
        head -c 4000 /usr/local/mpi/lib/libmpi.so.40 >lib/libmpi.so.40; mkfifo include/mpi.h
        printf '#!/bin/sh\\nMPICH_VERSION="4.0"\\ntouch /tmp/ran\\n' | install -o trainer /dev/stdin bin/mpicc
        echo 'export PATH=/opt/odd/bin:$PATH LANG=de_DE.UTF-8 LANGUAGE=de' >/etc/profile.d/odd.sh
        mkdir ~trainer/.conda; printf '\\0\\xff\\n/opt/none\\r\\n' >~trainer/.conda/environments.txt
    """)
    scan = module(host.fleet, "node1", "conflict_info")
    assert copy_at(scan, ODD_ESCAPED)["version"] == "5.0.11"
    assert copy_at(scan, "/opt/odd", "mpich")["paths"] == ["/opt/odd/bin/mpicc"]
    plan = plan_of(scan, keep=["/usr", "/opt/odd"])
    assert moved(plan) == {ODD_ESCAPED}
    host.purge(scan, keep=["/usr", "/opt/odd"])
    host.sh(f"test ! -e {ODD}; test ! -e /tmp/ran")
    assert not host.module("restore").get("failed")
    host.sh(f"diff -r /usr/local/mpi {ODD}")


def test_network_file_systems_and_automounts(host):
    """The mount table is a stand-in."""
    host.sh(f"""{mpi_in("/mnt/share/mpi", "/opt/auto/mpi")}
        echo 'export PATH=/mnt/share/mpi/bin:/opt/auto/mpi/bin:$PATH' >/etc/profile.d/shared.sh
        printf '%s\\n' '1 1 0:1 / /mnt/share rw - nfs4 files:/a rw' '2 1 0:2 / /opt/auto rw - autofs x rw' >/opt/table
    """)
    scan = host.python("""if True:
        import json
        from plugins.module_utils._system import mounts
        from plugins.module_utils._scan import copies
        mounts.TABLE = "/opt/table"
        print(json.dumps(copies.find_copies("trainer", "/opt/rankzero").to_dict()))
    """)
    assert scan["skipped_places"] == {"/opt/auto": "an automount"}
    assert [actions(plan_of(scan), place) for place in ("/mnt/share/mpi", "/opt/auto/mpi")] == [{"report"}, set()]
    assert "/mnt/share/mpi" in moved(plan_of(scan, remove=["/mnt/share/mpi"]))


@pytest.mark.parametrize(
    ("arguments", "message"), [({"user": "nemo"}, "There is no user 'nemo'"), ({"paths": ["/"]}, "'/' cannot be used")]
)
def test_bad_input_is_refused(started, arguments, message):
    assert message in started.module("conflict_info", **arguments)["msg"]


def test_the_polluted_image_ends_clean(host):
    host.purge()
    assert host.scan()["copies"] == []
    left = """
        ldconfig -p | grep -E 'libmpi|libproto|libopen-'; bash -lc 'command -v mpirun mpicc protoc'
        find /usr -name mpi.h -o -name 'libproto*.so*' -o -name 'libproto*.a' -o -name 'protobuf*.pc'
    """
    assert host.sh("set +e" + left) == ""
