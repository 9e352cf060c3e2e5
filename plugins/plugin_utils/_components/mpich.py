"""MPICH: from its wheel, from the distribution, or compiled."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator
from typing import TypedDict

from ...module_utils._base.errors import Refusal
from ...module_utils._model.settings import Settings, by_name
from ...module_utils._system.hardware import EFA
from .._variables import readers
from .._variables.variable import STACK, Variable
from .._versions import catalog
from .._versions.catalog import Source
from .base import Contradiction, Mpi, MpiComponent, native_cpu_flags
from .target import Blueprint, Target

_WHEELS = {
    "x86_64": "8fed465ebff269ea2ebac179a25de02671ddf8df476e0f115be089015015cfd4",
    "aarch64": "992ae6ebb0da97d49d7a67000ae8112da9a3825da1bb1e6f1d196428a0410f2d",
}
_ARCHIVES = {
    "4.0.3": "17406ea90a6ed4ecd5be39c9ddcbfac9343e6ab4f77ac4e8c5ebe4a3e3b6c501",
    "4.1.2": "3492e98adab62b597ef0d292fb2459b6123bc80070a8aa0a30be6962075a12f0",
    "4.2.3": "7a019180c51d1738ad9c5d8d452314de65e828ee240bcb2d1f80de9a65be88a8",
    "4.3.2": "47d774587a7156a53752218c811c852e70ac44db9c502dc3f399b4cb817e3818",
    "5.0.1": "8c1832a13ddacf071685069f5fadfd1f2877a29e1a628652892c65211b1f3327",
    # Debian 12's repacked archive, which upstream does not serve.
    "4.0.2": "b27039f964afeb6b8a3e009c56b441cbe368c26d6d6476ad3bb7190996875860",
}
_DEVICES = ("ch4:ofi", "ch4:ucx", "ch3:nemesis", "ch3:sock")
_LAUNCHERS = ("mpiexec", "mpirun", "mpiexec.hydra")


class Variables(TypedDict):
    mpich_source: str
    mpich_version: str
    mpich_sha256: str
    mpich_device: str
    mpich_libfabric: str
    mpich_ucx: str
    mpich_slurm: str
    mpich_cuda: bool
    mpich_configure: str


class Mpich(MpiComponent[Variables]):
    name = "mpich"
    flavours = {"mpich-wheel": "mpich"}
    optional_files = ("/lib/mpich/",)
    variables = {
        "mpich_source": Variable(
            readers.Choice("wheel", "distribution", "source"),
            "wheel",
            STACK,
            "The wheel of MPICH 5.0.2, Debian's or Ubuntu's package, or a build from source. The other variables "
            "of this role are for source.",
        ),
        "mpich_version": Variable(readers.version(r"\d\.\d"), "4.3.2", STACK, "The release to compile."),
        "mpich_sha256": Variable(
            readers.sha256, "", STACK, "The SHA-256 of its archive, for a release that the collection does not know."
        ),
        "mpich_device": Variable(readers.Choice(*_DEVICES), "ch4:ofi", STACK, "MPICH's device."),
        "mpich_libfabric": Variable(
            readers.host_folder,
            "",
            STACK,
            "The folder of the libfabric for ch4:ofi, such as /opt/amazon/efa for EFA. By default, MPICH's own copy.",
            must_exist_on_hosts=True,
        ),
        "mpich_ucx": Variable(
            readers.host_folder,
            "",
            STACK,
            "The folder of the UCX for ch4:ucx. By default, MPICH's own copy.",
            must_exist_on_hosts=True,
        ),
        "mpich_slurm": Variable(
            readers.host_folder,
            "",
            STACK,
            "The folder of Slurm's headers and library, such as /usr, so that mpiexec reads every form of node "
            "list. srun needs no such build.",
            must_exist_on_hosts=True,
        ),
        "mpich_cuda": Variable(
            readers.true_or_false,
            False,
            STACK,
            "Accept GPU memory. It is compiled with the toolkit that the plan chooses.",
        ),
        "mpich_configure": Variable(
            lambda value: shlex.join(readers.words(value)),
            "",
            STACK,
            "More arguments for configure, as a list or one string. They come last, and so win.",
        ),
    }

    def contradictions(self, settings: Settings) -> Iterator[Contradiction]:
        variables, values = self.read(settings), by_name(settings)
        for name, variable in self.variables.items():
            if name != "mpich_source" and values[name] != variable.default and variables["mpich_source"] != "source":
                yield Contradiction(
                    f"rankzero_{name} would have no effect.",
                    f"rankzero_mpich_source is {variables['mpich_source']}, which is compiled already.",
                    "Set rankzero_mpich_source to source.",
                )
        for name, device in (("mpich_libfabric", "ch4:ofi"), ("mpich_ucx", "ch4:ucx"), ("mpich_cuda", "ch4")):
            if values[name] and not variables["mpich_device"].startswith(device):
                cause = f"rankzero_mpich_device is {variables['mpich_device']}."
                yield Contradiction(f"rankzero_{name} needs the device {device}.", cause, "Change one of the two.")
        yield from native_cpu_flags("mpich_configure", variables["mpich_configure"])
        if variables["mpich_cuda"] and settings["accelerator"] == "cpu":
            yield Contradiction("rankzero_mpich_cuda is on.", "rankzero_accelerator is cpu.", "Change one of the two.")

    def wants_gpus(self, settings: Settings) -> bool:
        return self.read(settings)["mpich_cuda"]

    def needs_nvcc(self, settings: Settings) -> bool:
        return self.wants_gpus(settings)

    def choose(self, target: Target) -> Mpi:
        origin = self.read(target.settings)["mpich_source"]
        if origin == "wheel":
            package = Blueprint("mpich", "mpich-wheel", wheel(target.platform["arch"]))
            return Mpi(package, "mpich", "libmpi.so.12", "mpich-wheel", is_linked_by_us=True, launchers=_LAUNCHERS)
        if origin == "source":
            package = self._to_compile(target)
            return Mpi(package, "mpich", "libmpi.so.12", "mpich", is_linked_by_us=True, launchers=_LAUNCHERS)
        if target.distribution.family != "deb" or target.distribution.unfit_mpich:
            cause = target.distribution.unfit_mpich or "The collection knows only Debian's and Ubuntu's layout."
            raise Refusal("This distribution's MPICH is not offered.", cause, "Use rankzero_mpich_source: wheel.")
        package = Blueprint("mpich", "mpich-distribution", Source("", f"from {target.distribution.name}", ""))
        return Mpi(package, "mpich", "libmpi.so.12", "mpich", is_linked_by_us=True, system_needs=["mpich"])

    def network(self, flavour: str, settings: Settings, fabrics: Collection[str]) -> dict[str, str]:
        """The wheel takes UCX unless told. EFA is libfabric's, and with UCX ranks hang under Slurm 24.11's pmi2."""
        needs_libfabric = set(fabrics) == {EFA} or settings["launcher"] == "slurm"
        return {"MPIR_CVAR_CH4_NETMOD": "ofi"} if needs_libfabric else {}

    def _to_compile(self, target: Target) -> Blueprint:
        variables = self.read(target.settings)
        options = {"device": variables["mpich_device"], "configure": variables["mpich_configure"]}
        if variables["mpich_device"] == "ch4:ofi":
            options["libfabric"] = variables["mpich_libfabric"] or "embedded"
        if variables["mpich_device"] == "ch4:ucx":
            options["ucx"] = variables["mpich_ucx"] or "embedded"
        if variables["mpich_slurm"]:
            options["slurm"] = variables["mpich_slurm"]
        if variables["mpich_cuda"]:
            options |= target.cuda_options
        return Blueprint(
            "mpich", "mpich-source", _archive(variables["mpich_version"], variables["mpich_sha256"]), options
        )


def wheel(arch: str) -> Source:
    file = f"mpich-5.0.2-py3-none-manylinux_2_28_{arch}.whl"
    return Source(file, "5.0.2", _WHEELS[arch], requirement="mpich==5.0.2")


def _archive(version: str, sha256: str) -> Source:
    version, sha256, variable = catalog.pick("mpich", _ARCHIVES, version, sha256)
    file = f"mpich-{version}.tar.gz"
    url = f"https://www.mpich.org/static/downloads/{version}/{file}"
    return Source(file, version, sha256, url, apt="mpich", variable=variable, holds=r"[^/]+/configure")
