"""Debian 13's source of PyTorch 2.6.0, and all that is special about building it on two cores."""

from pathlib import Path

from lab import engine, images
from tests.hosts import software

_TOOLS = """
export DEBIAN_FRONTEND=noninteractive
sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >/etc/apt/sources.list.d/sources.list
apt-get update
apt-get build-dep --yes --no-install-recommends pytorch
apt-get install --yes --no-install-recommends ccache lld mold python3-venv libpng-dev libjpeg-dev
apt-get clean
"""
_CLANG = "apt-get install --yes --no-install-recommends clang-19; apt-get clean"
# Two edits take back what Debian changed for libraries in /usr/lib, which a wheel has no use for. The third turns
# off RPC, without which this release cannot be imported if TensorPipe is left out.
_UNPACK = """
cd /tmp; apt-get source pytorch; cd pytorch-2.6.0*
(cd torch/csrc/jit/serialization; flatc --cpp --gen-mutable --scoped-enums mobile_bytecode.fbs)
sed -i '/^option(HAVE_SOVERSION/s/ON)/OFF)/' CMakeLists.txt
sed -i 's/^set(CMAKE_INSTALL_RPATH "")/set(CMAKE_INSTALL_RPATH "$ORIGIN")/' cmake/Dependencies.cmake
sed -i 's/return hasattr(torch._C, "_rpc_init")/return False/' torch/distributed/rpc/__init__.py
cp -a . /tree
"""
_LEFT_OUT = "GLOO TENSORPIPE KINETO MKLDNN FBGEMM NNPACK XNNPACK PYTORCH_QNNPACK ITT OPENMP"
VARIABLES = {
    **{f"USE_{name}": False for name in _LEFT_OUT.split()},
    "BLAS": "Generic",
    "GENERIC_BLAS_LIBRARIES": "blas",
    "ONNX_NAMESPACE": "onnx",
    "CC": "/opt/quick/clang",
    "CXX": "/opt/quick/clang++",
    "CFLAGS": "-I/usr",
    "CXXFLAGS": "-I/usr",
    "LDFLAGS": "-fuse-ld=lld -s",
    # ccache then never runs the preprocessor, which would take longer than most compilations do here.
    "CCACHE_DEPEND": 1,
    "CCACHE_COMPILERCHECK": "none",
    "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
}


def image():
    """With the build dependencies, which bring Debian's Open MPI and protobuf."""
    return images.derived("clang", images.derived("pytorch", images.base("trixie"), _TOOLS), _CLANG)


def tree():
    """On the controller, with Debian's patches."""

    def unpack(folder):
        folder.mkdir()
        engine.run("run", "--rm", "--network=host", f"--volume={folder}:/tree", image(), "sh", "-ec", _UNPACK)

    return software.cached("pytorch", [_UNPACK], unpack)


def install_compiler(fleet, host):
    software.copy(fleet, host, Path(__file__).with_name("quick"), "/opt/quick")
    fleet.root(host, "cd /opt/quick; cp compiler clang; cp compiler clang++")
