import pytest

from lab import images
from tests.hosts.loader.direct import MOUNTS
from tests.hosts.scan.scanner import Scanner, copy_at

# A FUSE mount whose server never answers hangs every call, as a stale NFS mount does. It ends with this process.
SCAN_BESIDE_A_DEAD_MOUNT = """
import ctypes, json, os, signal
from plugins.module_utils._scan.copies import find_copies

options = b"fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other" % os.open("/dev/fuse", os.O_RDWR)
assert ctypes.CDLL(None).mount(b"server", b"/opt/dead", b"fuse.sshfs", 0, options) == 0
signal.alarm(120)
print(json.dumps(find_copies("trainer", "/opt/rankzero", ["/opt/dead/mpi"]).to_dict()))
"""


@pytest.mark.long  # needs /dev/fuse, and the right to mount inside the container
def test_a_mount_that_hangs_is_skipped(fleet_of):
    host = Scanner(fleet_of([images.polluted()], options=[*MOUNTS, "--device", "/dev/fuse", "--cap-add", "SYS_ADMIN"]))
    host.sh("""
        mkdir /opt/dead; ln -s /opt/dead/lib/libmpi.so /usr/local/lib/libmpi.so; ln -s /opt/dead ~trainer/data
        echo 'export MPI_HOME=/opt/dead/mpi' >/etc/profile.d/dead.sh
    """)
    scan = host.python(SCAN_BESIDE_A_DEAD_MOUNT)
    assert scan["skipped_places"] == {"/opt/dead": "a mount that failed, or did not answer within 5 s"}
    assert copy_at(scan, "/usr/local/mpi")["version"] == "5.0.11"
