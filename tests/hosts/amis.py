"""Stand-ins for AWS's Deep Learning AMIs, on Debian: real programs and libraries, in AWS's packages and layout.

The two Open MPIs and libfabric are conda-forge's, and nvcc, cuDNN and NCCL are from NVIDIA's wheels. Neither Open MPI
has a libfabric component, `fi_info` finds no EFA, and the NCCL plugin is a library that merely links libfabric.
"""

import shutil
from pathlib import Path

from lab.images import USER
from tests.hosts import software, stand_ins

TOOLKIT = "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.3"
# Other releases than those that the default PyTorch brings.
_CUDNN_AND_NCCL = ("nvidia-cudnn-cu13==9.24.0.43", "nvidia-nccl-cu13==2.30.7")

_EFA_INSTALLER = """
cd /var/tmp/amazon
mkdir -p ofi-nccl/lib
echo 'int fi_version(void); int version(void) { return fi_version(); }' |
    gcc -shared -fPIC -x c - -x none efa/lib/libfabric.so.1 -o ofi-nccl/lib/libnccl-net-ofi.so
ln -s libnccl-net-ofi.so ofi-nccl/lib/libnccl-net.so
package() {
    mkdir -p $1/DEBIAN $1/opt/amazon $1/etc/ld.so.conf.d $1/etc/profile.d
    printf '%s: %s\\n' Package $1 Version ${3:-1} Architecture all Maintainer none Description stand-in \\
        >$1/DEBIAN/control
    [ -z "$2" ] || mv $2 $1/opt/amazon/
}
package libfabric1-aws efa; package openmpi40-aws openmpi 4.1.6-1; package openmpi50-aws openmpi5 5.0-1
package libnccl-ofi ofi-nccl; package efa-profile
echo /opt/amazon/ofi-nccl/lib >libnccl-ofi/etc/ld.so.conf.d/100_ofinccl.conf
printf '/opt/amazon/%s/lib\\n' efa openmpi >efa-profile/etc/ld.so.conf.d/000_efa.conf
echo 'export PATH=/opt/amazon/openmpi/bin:/opt/amazon/efa/bin:$PATH' >efa-profile/etc/profile.d/zippy_efa.sh
for name in *; do dpkg-deb -Znone --build $name; done
dpkg --install *.deb; ldconfig
cd /; rm -r /var/tmp/amazon
"""
_PROFILE = f"""
cat >/etc/profile.d/dlami.sh <<'END'
export PATH={{programs}}/opt/amazon/openmpi/bin:/opt/amazon/efa/bin:$PATH
LD_LIBRARY_PATH=/opt/amazon/efa/lib:/opt/amazon/openmpi/lib:/opt/amazon/ofi-nccl/lib{{libraries}}:$LD_LIBRARY_PATH
export LD_LIBRARY_PATH
END
sed -i '1i [ -z "$PS1" ] && . /etc/profile.d/dlami.sh' ~{USER}/.bashrc
"""
_NCCL_TESTS = """
ln -s cuda-13.0 /usr/local/cuda
mkdir -p /usr/local/cuda/efa/test-cuda-13.0
echo '#include <mpi.h>
int main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }' |
    /opt/amazon/openmpi/bin/mpicc -x c - -o /usr/local/cuda/efa/test-cuda-13.0/all_reduce_perf
"""


def with_anaconda(fleet, host):
    """An older image: no toolkit, and the user's anaconda3 holds MPICH and protobuf."""
    _install_efa(fleet, host, programs=f"/home/{USER}/anaconda3/bin:")
    specs = ("--no-deps", "mpich=3.2.1", "libprotobuf=3.5.2")
    software.conda_environment(fleet, host, f"/home/{USER}/anaconda3", *specs, owner=USER)


def base(fleet, host):
    """A toolkit in /usr/local with AWS's copies of cuDNN and NCCL, and nccl-tests for AWS's Open MPI."""
    _install_efa(fleet, host, programs="/usr/local/cuda-13.0/bin:", libraries=":/usr/local/cuda-13.0/lib")
    software.copy(fleet, host, _cached("toolkit", _lay_out_toolkit), "/usr/local/cuda-13.0")
    fleet.root(host, _NCCL_TESTS)


def pytorch(fleet, host):
    """No /usr/local/cuda: nvcc is in the environment /opt/pytorch, in pip's layout. Its PyTorch is left out."""
    _install_efa(fleet, host)
    fleet.root(host, "python3 -m venv --without-pip /opt/pytorch")
    site = fleet.root(host, "echo /opt/pytorch/lib/*/site-packages")
    software.copy(fleet, host, software.site_packages(TOOLKIT), site)
    fleet.root(host, f"ln -s {site}/nvidia/cu13 /opt/pytorch/cuda")


def _install_efa(fleet, host, programs="", libraries=""):
    software.copy(fleet, host, _cached("amazon", _lay_out_amazon), "/var/tmp/amazon")
    fleet.root(host, _EFA_INSTALLER + _PROFILE.format(programs=programs, libraries=libraries))


def _lay_out_amazon(root):
    for name, specs in (("openmpi", stand_ins.OPEN_MPI_4), ("openmpi5", stand_ins.OPEN_MPI_5)):
        stand_ins.open_mpi(root / name, f"/opt/amazon/{name}", specs, "opal_warn_on_missing_libcuda = 0\n")
    for file in list(root.glob("openmpi*/lib/**/*_ucx.so*")):
        file.unlink()
    environment = software.conda_files("/opt/amazon/efa", "libfabric=1.22")
    stand_ins.take(environment, root / "efa", "libfabric")
    stand_ins.take_libraries(environment, root / "efa", "bin/fi_info")


def _lay_out_toolkit(root):
    shutil.copytree(software.site_packages(TOOLKIT) / "nvidia/cu13", root)
    for library in software.site_packages("--no-deps", *_CUDNN_AND_NCCL).glob("nvidia/*/lib/*.so.*"):
        shutil.copy(library, root / "lib")
    (root / "lib64").symlink_to("lib")
    (root / "lib/libcudart.so").symlink_to("libcudart.so.13")


def _cached(kind, create):
    # These files are the recipe, so a change to one makes the stand-in anew.
    return software.cached(kind, [Path(file).read_text() for file in (__file__, stand_ins.__file__)], create)
