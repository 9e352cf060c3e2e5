"""The choice of MPI, on facts given as input."""

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._system import platforms
from plugins.plugin_utils._components import hpcx
from tests.unit.plan.hosts import DEBIAN, facts, package, stack_for
from tests.unit.stack.test_gpus import gpu_host

HPCX = {"mpi": "hpcx", "hpcx_accept_license": True}
AWS = {"mpi": "existing", "mpi_prefix": "/opt/amazon/openmpi"}


def adopted(version="4.1.6", sha256="1", file="libmpi.so.40.30.6"):
    lib = "/opt/amazon/openmpi/lib"
    found = {"prefix": "/opt/amazon/openmpi", "lib": lib, "library": f"{lib}/{file}", "family": "openmpi"}
    return {**DEBIAN, "adopted": {**found, "soname": "libmpi.so.40", "version": version, "sha256": sha256}}


@pytest.mark.parametrize(
    ("release", "arch", "fabric", "version", "name"),
    [
        ("ubuntu 24.04", "x86_64", "none", "", "v2.25.1-gcc-inbox-ubuntu24.04-cuda13-x86_64"),
        ("ubuntu 24.04", "x86_64", "infiniband", "", "v2.25.1-gcc-doca_ofed-ubuntu24.04"),
        ("debian 12", "x86_64", "none", "2.18", "v2.18-gcc-mlnx_ofed-ubuntu22.04-cuda12-x86_64"),
        ("debian 13", "aarch64", "none", "", "v2.25.1-gcc-doca_ofed-ubuntu24.04-cuda13-aarch64"),
        ("amzn 2023", "aarch64", "none", "", "v2.24.1-gcc-doca_ofed-redhat9-cuda13-aarch64"),
        ("rocky 9.4", "x86_64", "none", "2.24", "v2.24.1-gcc-doca_ofed-redhat9"),
    ],
)
def test_the_known_archive_for_a_platform(make, release, arch, fabric, version, name):
    host = facts(1, platform={**DEBIAN, "release": release, "arch": arch}, fabric=fabric)
    source = make(host, **HPCX, hpcx_version=version)["hosts"]["node1"]["work"]["sources"][0]
    assert source["file"].startswith(f"hpcx-{name}")
    assert (source["url"], source["sha256"]) in [(each.url, each.sha256) for each in hpcx.ARCHIVES]


def test_hpcx_follows_the_stacks_cuda(make):
    made = make(gpu_host(driver="550.54.15"), **HPCX, components=["horovod"])
    assert "-cuda12-" in made["hosts"]["node1"]["work"]["sources"][0]["file"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mpi": "hpcx"}, "set rankzero_hpcx_accept_license"),
        ({"mpi": "hpcx", "hpcx_source": "https://example.org/x.tbz", "hpcx_sha256": "1"}, "accept NVIDIA's licence"),
        ({**HPCX, "hpcx_version": "2.9"}, "known versions are: 2.18, "),
        ({**HPCX, "hpcx_source": "https://example.org/x.tbz"}, "Set rankzero_hpcx_sha256"),
        ({**HPCX, "hpcx_source": "/absent/hpcx.tbz"}, "cannot be read on the controller"),
        ({**HPCX, "hpcx_source": "/absent/hpcx-aarch64.tbz"}, "This host is x86_64"),
        ({**HPCX, "hpcx_source": "/x.tbz", "hpcx_version": "2.18"}, "are set together"),
        ({"mpi": "existing"}, "rankzero_mpi_prefix is not set"),
        ({"mpich_device": "ch4:ucx"}, "Set rankzero_mpich_source to source"),
        ({"mpich_source": "source", "mpich_ucx": "/usr"}, "needs the device ch4:ucx"),
        ({"mpich_source": "source", "mpich_version": "4.3.9"}, "Set rankzero_mpich_sha256"),
        ({"launcher": "slurm", "activation": "system"}, "cannot be system"),
    ],
)
def test_choices_that_cannot_work(make, given, message):
    with pytest.raises(Refusal, match=message):
        make(facts(1), **given)


def test_mpich_from_source_for_efa_and_gpus(make):
    given = {"mpich_source": "source", "mpich_libfabric": "/opt/amazon/efa", "mpich_cuda": True}
    options = package(make(gpu_host(), **given), "mpich")["options"]
    assert [options[name] for name in ("device", "libfabric", "cuda")] == ["ch4:ofi", "/opt/amazon/efa", "13.2"]


def test_another_mpi_changes_the_keys_of_exactly_what_uses_one():
    def keys(platform=DEBIAN, **given):
        lock = {"key": "k", "sources": [], "wheels": [{"name": "torch", "version": "2.6.0", "sha256": "1"}]}
        wanted = {"components": ["protobuf", "horovod", "pytorch_mpi", "torchvision"], "pytorch_version": "2.6.0"}
        return {each.label for each in stack_for({**wanted, **given}, lock, platform).packages}

    for one, other in ((keys(), keys(**HPCX)), (keys(adopted(), **AWS), keys(adopted(sha256="2"), **AWS))):
        assert sorted(label.partition("-")[0] for label in one & other) == ["protobuf", "torchvision"]


@pytest.mark.parametrize(("file", "is_told"), [("libmpi.so.40", True), ("libmpi.so.40.30.6", False)])
def test_mpi4py_is_told_the_library_of_an_adopted_wheel(make, file, is_told):
    made = make(facts(1, platform=adopted(file=file)), **AWS, components=["python_env"])
    assert ("MPI4PY_LIBMPI" in made["hosts"]["node1"]["work"]["generation"]["files"]["env.sh"]) == is_told


def test_hosts_adopt_the_same_release(make):
    with pytest.raises(Refusal, match=r"node2: The MPI to adopt differs"):
        make(facts(1, platform=adopted()), facts(2, platform=adopted("5.0.3")), **AWS)


def test_a_warning_for_what_aws_does_not_support_on_efa(make):
    assert "AWS does not support rankzero_mpi: mpich on EFA" in make(facts(1, fabric="efa"))["cautions"][0]
    assert make(facts(1, fabric="efa", platform=adopted()), **AWS)["cautions"] == []
    assert make(facts(1))["cautions"] == []


def test_slurms_pmi_has_to_fit(make):
    login = facts(1, pmi_plugins=["pmi2"], missing_packages=[])
    assert make(login, launcher="slurm")["hosts"]["node1"]["receipt"]["mpi"]["pmi"] == "pmi2"
    with pytest.raises(Refusal, match=r"They need `srun --mpi=pmix`.* offers pmi2"):
        make(login, launcher="slurm", **HPCX)
    with pytest.raises(Refusal, match="List only the login node"):
        make(login, facts(2), launcher="slurm")


@pytest.mark.parametrize("release", platforms.DISTRIBUTIONS)
@pytest.mark.parametrize("arch", platforms.ARCHITECTURES)
def test_every_supported_platform_gets_a_plan(make, release, arch):
    host = facts(1, platform={**DEBIAN, "release": release, "arch": arch})
    host_plan = make(host, components=["protobuf", "horovod", "pytorch_mpi"])["hosts"]["node1"]
    wheels = [each["file"] for each in host_plan["work"]["sources"] if "patchelf" in each["file"]]
    assert len(wheels) == (1 if platforms.DISTRIBUTIONS[release].family == "rpm" else 0)
    assert all(file.endswith(f"{arch}.whl") for file in wheels)


def test_ubuntu_24_04s_own_mpich_is_refused(make):
    with pytest.raises(Refusal, match=r"(?s)world of one.*rankzero_mpich_source: wheel"):
        make(facts(1, platform={**DEBIAN, "release": "ubuntu 24.04"}), mpich_source="distribution")


@pytest.mark.parametrize(
    ("release", "python"), [("ubuntu 26.04", "3.14"), ("almalinux 9.6", "3.11"), ("rhel 9.4", "3.11")]
)
def test_the_distributions_python_serves(make, release, python):
    made = make(facts(1, platform={**DEBIAN, "release": release}), components=["horovod"])
    assert f"Python {python}," in made["text"][0]
