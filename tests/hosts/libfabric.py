"""What a rank finds of libfabric. Debian's, which a polluted host has, stands in for AWS's."""

_ASK = b"""
import ctypes, os, re
def start(library):
    library.fi_getparams(ctypes.byref(ctypes.c_void_p()), ctypes.byref(ctypes.c_int()))
mpi = ctypes.CDLL("/opt/rankzero/current/mpi/lib/libmpi.so", ctypes.RTLD_GLOBAL)  # as Horovod and mpi4py load it
start(mpi)
plugin = ctypes.CDLL("/tmp/plugin.so")
print(*set(re.findall(r"/opt/rankzero/.*/(lib\\w+-fi.so)", open("/proc/self/maps").read())))
print(mpi.fi_version(), plugin.version())
try:
    ctypes.CDLL("libefa-fi.so", os.RTLD_NOLOAD)
except OSError:
    print("not found by another libfabric")
"""
_PLUGIN = b"int fi_version(void); int version(void) { return fi_version(); }"


def check(fleet, host):
    """The wheel's providers load, and a library that comes later, as NCCL's plugin does, gets the host's libfabric."""
    fleet.root(host, "gcc -shared -fPIC -x c - -l:libfabric.so.1 -o /tmp/plugin.so", stdin=_PLUGIN)
    of_host = fleet.root(host, "python3 -c \"import ctypes; print(ctypes.CDLL('/tmp/plugin.so').version())\"")
    providers, versions, *rest = fleet.root(host, "python3 -", stdin=_ASK).split("\n")
    assert {"libefa-fi.so", "libverbs-fi.so"} <= set(providers.split())
    of_mpi, of_plugin = versions.split()
    assert of_plugin == of_host != of_mpi
    assert rest == ["not found by another libfabric"]
