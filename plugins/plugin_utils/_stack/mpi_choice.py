"""Which MPI a platform gets, and from where."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...module_utils._base import digests
from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import within
from ...module_utils._scan.signatures import AWS_FOLDER
from ...module_utils._system import platforms
from ...module_utils._system.hardware import INFINIBAND
from .._cluster import tuning
from .._settings.settings import Settings
from .._versions import catalog, catalog_hpcx
from .._versions.catalog import Source
from .cuda_choice import Cuda

_LICENCE = "https://developer.nvidia.com/networking/hpc-x/eula"
_IN_HPCX = r"[^/]+/ompi\d?/include/mpi\.h"
_PMI_PLUGINS = {"mpich": ("pmi2", "cray_shasta"), "openmpi": ("pmix",)}


@dataclass(frozen=True)
class Mpi:
    name: str  # of its package, and among the receipt's versions
    family: str  # whose launcher and ABI it has: mpich or openmpi
    soname: str
    recipe: str
    source: Source
    options: Mapping[str, str] = field(default_factory=dict)

    @property
    def flavour(self) -> str:
        return self.recipe if self.recipe in tuning.FLAVOURS else self.family

    @property
    def is_linked_by_us(self) -> bool:
        """Such an MPI needs no variable, and so can go into the loader cache."""
        return self.recipe.startswith("mpich-")


def choose(settings: Settings, platform: Mapping[str, Any], cuda: Cuda | None, fabric: str) -> Mpi:
    distribution, adopted = platforms.find(platform["release"], platform["arch"]), platform["adopted"]
    if "hidden_from" in adopted:
        cause = f"Builds run as {adopted['hidden_from']}, who cannot read {adopted['library']}."
        remedy = "Make it readable for all, or run without root."
        raise Refusal(f"The MPI in {adopted['prefix']} cannot be used.", cause, remedy)
    if settings["mpi"] == "mpich":
        return _mpich(settings, distribution, platform["arch"], cuda)
    if settings["mpi"] == "existing":
        source = Source("", f"{adopted['version']} from {adopted['prefix']}", "")
        return Mpi(adopted["family"], adopted["family"], adopted["soname"], "existing", source, adopted)
    if adopted:
        source = Source("", f"{adopted['version']} from {adopted['prefix']}", "")
    elif settings["hpcx_source"]:
        source = _own_hpcx(settings, platform["arch"])
    else:
        source = _known_hpcx(settings, distribution, platform["arch"], cuda, fabric)
    if source.url and not source.url.startswith("file:") and not settings["hpcx_accept_license"]:
        raise Refusal(
            "HPC-X is not downloaded until you accept NVIDIA's licence.",
            f"{source.file} is under the terms at {_LICENCE}.",
            "Read them, and set rankzero_hpcx_accept_license to true.",
        )
    options = {**adopted, "family": "openmpi", "openmpi": settings["hpcx_openmpi"]}
    return Mpi("hpcx", "openmpi", "libmpi.so.40", "hpcx", source, options)


def pmi(mpi: Mpi, asked: str, offered: Sequence[str]) -> str:
    """srun's plugin for it. With another, every rank would start as a world of its own."""
    wanted = [asked] if asked else _PMI_PLUGINS[mpi.family]
    if not (fitting := [plugin for plugin in wanted if plugin in offered]):
        raise Refusal(
            "This Slurm cannot start the ranks of this MPI.",
            f"They need `srun --mpi={wanted[0]}`, and `srun --mpi=list` offers {', '.join(offered) or 'no PMI'}.",
            "MPICH goes with pmi2, and HPC-X and Open MPI with pmix. Change rankzero_mpi, or name the plugin that "
            "your MPI was built for in rankzero_slurm_mpi.",
        )
    return fitting[0]


def efa_warning(settings: Settings) -> str:
    if settings["mpi"] == "existing" and within(settings["mpi_prefix"], AWS_FOLDER):
        return ""
    risk = "will most likely fall back to TCP" if settings["mpi"] == "hpcx" else "may work, but is your own risk"
    return (
        f"AWS does not support rankzero_mpi: {settings['mpi']} on EFA; it {risk}. AWS's own choice is "
        f"rankzero_mpi: existing with rankzero_mpi_prefix: {AWS_FOLDER}/openmpi."
    )


def _mpich(settings: Settings, distribution: platforms.Distribution, arch: str, cuda: Cuda | None) -> Mpi:
    make = functools.partial(Mpi, "mpich", "mpich", "libmpi.so.12", f"mpich-{settings['mpich_source']}")
    if settings["mpich_source"] == "wheel":
        return make(catalog.mpich_wheel(arch))
    if settings["mpich_source"] == "distribution":
        if distribution.family != "deb":
            cause = "The collection knows the layout of Debian's and Ubuntu's package only."
            raise Refusal("This distribution's MPICH is not offered.", cause, "Use rankzero_mpich_source: wheel.")
        return make(Source("", f"from {distribution.name}", ""))
    device = settings["mpich_device"]
    options = {"device": device, "configure": settings["mpich_configure"]}
    for name, its_device in (("libfabric", "ch4:ofi"), ("ucx", "ch4:ucx")):
        options |= {name: settings[f"mpich_{name}"] or "embedded"} if device == its_device else {}
    options |= {"slurm": settings["mpich_slurm"]} if settings["mpich_slurm"] else {}
    options |= cuda.options if cuda and settings["mpich_cuda"] else {}
    return make(catalog.mpich_source(settings["mpich_version"], settings["mpich_sha256"]), options)


def _known_hpcx(
    settings: Settings, distribution: platforms.Distribution, arch: str, cuda: Cuda | None, fabric: str
) -> Source:
    offered = catalog_hpcx.offered(distribution.hpcx, arch, cuda.major if cuda else "", fabric == INFINIBAND)
    wanted = settings["hpcx_version"]
    for archive in offered:
        if f"{archive.version}.".startswith(f"{wanted}.") or not wanted:
            return Source(archive.path.partition("/")[2], archive.version, archive.sha256, archive.url, holds=_IN_HPCX)
    raise Refusal(
        f"No HPC-X {wanted or 'archive'} is known for {distribution.name} on {arch}.",
        f"The known versions are: {', '.join(sorted({each.version for each in offered})) or 'none'}.",
        "Change rankzero_hpcx_version, or set rankzero_hpcx_source to an archive or its URL.",
    )


def _own_hpcx(settings: Settings, arch: str) -> Source:
    place, sha256 = settings["hpcx_source"], settings["hpcx_sha256"]
    file = urlsplit(place).path.rpartition("/")[2] if "://" in place else Path(place).name
    if others := [other for other in platforms.ARCHITECTURES if other != arch and other in file]:
        raise Refusal(f"{file} is for {others[0]}.", f"This host is {arch}.", "Correct rankzero_hpcx_source.")
    if "://" in place:
        sha256 = sha256 or next((each.sha256 for each in catalog_hpcx.ARCHIVES if each.url == place), "")
    elif not sha256:
        sha256 = _checksum(place)
    if not sha256:
        cause = "Root would unpack whatever that address serves."
        raise Refusal(f"{file} has no known checksum.", cause, "Set rankzero_hpcx_sha256 to its SHA-256.")
    version = found[1] if (found := re.match(r"hpcx-v(\d[\d.]*\d)", file)) else f"from {file}"
    url = place if "://" in place else Path(place).as_uri()
    return Source(file or "hpcx.tbz", version, sha256, url, variable="rankzero_hpcx_sha256", holds=_IN_HPCX)


@functools.cache
def _checksum(file: str) -> str:
    try:
        return digests.of_file(file)
    except OSError as error:
        remedy = "Set rankzero_hpcx_source to the archive on the controller. rankzero_mpi_prefix adopts a folder."
        raise Refusal(f"{file} cannot be read on the controller.", f"{error.strerror}.", remedy) from None
