"""NVIDIA's HPC-X: from an archive, or adopted where it lies."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict
from urllib.parse import urlsplit

from ...module_utils._base import digests
from ...module_utils._base.errors import Refusal
from ...module_utils._base.releases import numbers
from ...module_utils._model.facts import Questions
from ...module_utils._model.locks import LockedPlatform
from ...module_utils._model.settings import Settings, SomeSettings, by_name
from ...module_utils._system import platforms
from ...module_utils._system.hardware import INFINIBAND
from .._variables import readers
from .._variables.variable import STACK, Variable
from .._versions.catalog import Source
from .._versions.compatibility import Table
from .base import Contradiction, Mpi, MpiComponent, adopted_source, prefix_inside_the_stack
from .target import Blueprint, Target

_LICENCE = "https://developer.nvidia.com/networking/hpc-x/eula"
_IN_EVERY_ARCHIVE = r"[^/]+/ompi\d?/include/mpi\.h"
_SITE = "https://content.mellanox.com/hpc/hpc-x"


@dataclass(frozen=True)
class HpcxArchive:
    path: str
    sha256: str

    @property
    def url(self) -> str:
        return f"{_SITE}/{self.path}"

    @property
    def version(self) -> str:
        return self.path.split("-")[1].removeprefix("v")

    def is_for(self, part: str) -> bool:
        return part in self.path.removesuffix(".tbz").split("-")


# Its file names have too many exceptions to be derived. NVIDIA publishes no list of checksums; these are the ones that
# Azure's HPC images (Azure/azhpc-images) pin.
ARCHIVES = (
    HpcxArchive(
        "v2.18/hpcx-v2.18-gcc-mlnx_ofed-ubuntu22.04-cuda12-x86_64.tbz",
        "1258c060d56a2b650dc697ce91a746976ab9f198e4d46cdba2a5315315214147",
    ),
    HpcxArchive(
        "v2.21.2/hpcx-v2.21.2-gcc-doca_ofed-ubuntu22.04-cuda12-x86_64.tbz",
        "d6e6f2d25236679deff29e9cf4a86bd36b3399393d0cff8b4bb8e79f0408d1e4",
    ),
    HpcxArchive(
        "v2.23/hpcx-v2.23-gcc-doca_ofed-ubuntu24.04-cuda12-x86_64.tbz",
        "b8eea5189ff62125e60b23a6081686e6b98bc9f8cdc778cd179ca5680f7e9e7f",
    ),
    HpcxArchive(
        "v2.24.1_cuda12/hpcx-v2.24.1-gcc-doca_ofed-redhat9-cuda12-x86_64.tbz",
        "e21eadd223541b887cf3cf4a4b21cd03c2bd867cfbf07ec00d64ac0411b63923",
    ),
    HpcxArchive(
        "v2.24.1_cuda12/hpcx-v2.24.1-gcc-doca_ofed-ubuntu22.04-cuda12-x86_64.tbz",
        "6a999297fda98ca833c47a09a6a13e92d4f759d75a9258ec2355304d479e4653",
    ),
    HpcxArchive(
        "v2.24.1_cuda12/hpcx-v2.24.1-gcc-doca_ofed-ubuntu24.04-cuda12-x86_64.tbz",
        "1cf4cea6b7984a1c274ecc620b2b8f3fc697a05de6f3954ff40fe26939e03708",
    ),
    HpcxArchive(
        "v2.24.1_cuda13/hpcx-v2.24.1-gcc-doca_ofed-redhat9-cuda13-aarch64.tbz",
        "ab0c053e98c67b4a08ce73c81eb74c87dbc56dd6a21558cd721ab34e46798b4c",
    ),
    HpcxArchive(
        "v2.24.1_cuda13/hpcx-v2.24.1-gcc-doca_ofed-redhat9-cuda13-x86_64.tbz",
        "d2bf870830c88d096a209fc33bb7af7643e755b660e43fe60a3e6139af1d3016",
    ),
    HpcxArchive(
        "v2.24.1_cuda13/hpcx-v2.24.1-gcc-doca_ofed-ubuntu22.04-cuda13-x86_64.tbz",
        "622be4b7fc739e42a70578fdc72784bfa8aac3c6a66e89d67142bdbf5227a7eb",
    ),
    HpcxArchive(
        "v2.24.1_cuda13/hpcx-v2.24.1-gcc-doca_ofed-ubuntu24.04-cuda13-aarch64.tbz",
        "0bc5c26a4f0ca98fd6292aac9d51cc2a4ee3277d38d4011b64eafd133be633b4",
    ),
    HpcxArchive(
        "v2.25.1_cuda12/hpcx-v2.25.1-gcc-doca_ofed-redhat9-cuda12-x86_64.tbz",
        "006b976fd64e79eb26177fe45714252e78d0e09d27b8cdbf1baf7be6fee8fa32",
    ),
    HpcxArchive(
        "v2.25.1_cuda12/hpcx-v2.25.1-gcc-doca_ofed-ubuntu24.04-cuda12-x86_64.tbz",
        "12dced766fee0946210693ab7ee8b7a7491082a775db837bcfd73323f155e4a7",
    ),
    HpcxArchive(
        "v2.25.1_cuda13/hpcx-v2.25.1-gcc-doca_ofed-redhat9-cuda13-x86_64.tbz",
        "32d26857bd9c6aa47795b0eb354773b465d44e30784587258da0c91a8081df63",
    ),
    HpcxArchive(
        "v2.25.1_cuda13/hpcx-v2.25.1-gcc-doca_ofed-ubuntu22.04-cuda13-x86_64.tbz",
        "f64228e4d54c6fc83d7ea9ad7048bad1545a58388c9baad9f335d16c881f5d9d",
    ),
    HpcxArchive(
        "v2.25.1_cuda13/hpcx-v2.25.1-gcc-doca_ofed-ubuntu24.04-cuda13-aarch64.tbz",
        "cfc6816a4ac7932cf65e3f17a47106845728652cfd4d5ad71b0cb9b3ce2a9e48",
    ),
    HpcxArchive(
        "v2.25.1_cuda13/hpcx-v2.25.1-gcc-doca_ofed-ubuntu24.04-cuda13-x86_64.tbz",
        "8767bea4f0967a6b0f5e1b31395a431bf5624eaf34c928f109bc2db985f26887",
    ),
    HpcxArchive(
        "v2.25.1_cuda13/hpcx-v2.25.1-gcc-inbox-ubuntu24.04-cuda13-x86_64.tbz",
        "409ad5ea645338626a73f23832a83b835f7fbd8c06b95496127c18bb091dd46e",
    ),
)


class Variables(TypedDict):
    hpcx_version: str
    hpcx_source: str
    hpcx_sha256: str
    hpcx_accept_license: bool
    hpcx_openmpi: str


class Hpcx(MpiComponent[Variables]):
    name = "hpcx"
    table = Table(titles={"hpcx": "HPC-X"})
    flavours = {"hpcx": "openmpi"}
    optional_files = ("/hpcx/",)
    variables = {
        "hpcx_version": Variable(
            readers.version(r"2\.[1-3]\d"), "", STACK, "A version whose archive and checksum the collection knows."
        ),
        "hpcx_source": Variable(
            readers.file_or_url,
            "",
            STACK,
            "The URL of an archive, or an archive on the controller.",
            may_hold_credential=True,
        ),
        "hpcx_sha256": Variable(
            readers.sha256,
            "",
            STACK,
            "The SHA-256 of that archive. A URL needs it, unless it is one of the known ones.",
        ),
        "hpcx_accept_license": Variable(
            readers.true_or_false,
            False,
            STACK,
            "Whether you accept NVIDIA's licence. Nothing is downloaded without it.",
        ),
        "hpcx_openmpi": Variable(
            readers.Choice("4", "5"),
            "",
            STACK,
            "The Open MPI, where HPC-X holds both. By default, the one that its ompi link names.",
        ),
    }

    def contradictions(self, settings: Settings) -> Iterator[Contradiction]:
        yield from prefix_inside_the_stack(settings)
        named = [
            f"rankzero_{name}" for name in ("mpi_prefix", "hpcx_source", "hpcx_version") if by_name(settings)[name]
        ]
        if len(named) > 1:
            problem = f"{' and '.join(named)} are set together."
            yield Contradiction(problem, "Each names an HPC-X of its own.", "Keep one of them.")

    def questions(self, settings: Settings) -> Questions:
        """It is taken from its usual place unless the user asks for another."""
        variables = self.read(settings)
        if variables["hpcx_source"] or variables["hpcx_version"]:
            return {}
        return {"adopt_hpcx": settings["mpi_prefix"] or "usual", "hpcx_openmpi": variables["hpcx_openmpi"]}

    def from_lock(self, locked: LockedPlatform) -> SomeSettings:
        return {"hpcx_sha256": locked["artifacts"].get("hpcx", {}).get("source", {}).get("sha256", "")}

    def choose(self, target: Target) -> Mpi:
        variables, adopted = self.read(target.settings), target.platform["adopted"]
        if adopted:
            source = adopted_source(adopted)
        elif variables["hpcx_source"]:
            source = _users_archive(variables["hpcx_source"], variables["hpcx_sha256"], target.platform["arch"])
        else:
            source = _known_archive(variables["hpcx_version"], target)
        if source.url and not source.url.startswith("file:") and not variables["hpcx_accept_license"]:
            raise Refusal(
                "HPC-X is not downloaded until you accept NVIDIA's licence.",
                f"{source.file} is under the terms at {_LICENCE}.",
                "Read them, and set rankzero_hpcx_accept_license to true.",
            )
        options = {**adopted, "family": "openmpi", "openmpi": variables["hpcx_openmpi"]}
        # On EFA, its plugin for NCCL would hide AWS's.
        for_nccl = {INFINIBAND: "nccl/lib"}
        return Mpi(
            Blueprint("hpcx", "hpcx", source, options), "openmpi", "libmpi.so.40", "hpcx", fabric_libraries=for_nccl
        )

    def network(self, flavour: str, settings: Settings, fabrics: Collection[str]) -> dict[str, str]:
        if set(fabrics) == {INFINIBAND}:
            return {}
        # These collectives need a Mellanox card; and HPC-X's `btl = self` leaves no way if UCX declines.
        return {"OMPI_MCA_coll_hcoll_enable": "0", "OMPI_MCA_coll_ucc_enable": "0", "OMPI_MCA_btl": "^openib,uct,ofi"}

    def risk_on_efa(self, settings: Settings) -> str:
        return "will most likely fall back to TCP"


def offered(system: str, arch: str, cuda_major: str, has_infiniband: bool) -> list[HpcxArchive]:
    """The best first: for the stack's CUDA, the newest, and for the distribution's own drivers without InfiniBand."""

    def merit(archive: HpcxArchive) -> tuple[object, ...]:
        return archive.is_for(f"cuda{cuda_major}"), numbers(archive.version), archive.is_for("inbox") != has_infiniband

    return sorted((each for each in ARCHIVES if each.is_for(system) and each.is_for(arch)), key=merit, reverse=True)


def _known_archive(wanted: str, target: Target) -> Source:
    arch, cuda_major = target.platform["arch"], target.cuda.major if target.cuda else ""
    archives = offered(target.distribution.hpcx, arch, cuda_major, target.fabric == INFINIBAND)
    for archive in archives:
        if f"{archive.version}.".startswith(f"{wanted}.") or not wanted:
            file = archive.path.partition("/")[2]
            return Source(file, archive.version, archive.sha256, archive.url, holds=_IN_EVERY_ARCHIVE)
    raise Refusal(
        f"No HPC-X {wanted or 'archive'} is known for {target.distribution.name} on {arch}.",
        f"The known versions are: {', '.join(sorted({each.version for each in archives})) or 'none'}.",
        "Change rankzero_hpcx_version, or set rankzero_hpcx_source to an archive or its URL.",
    )


def _users_archive(place: str, sha256: str, arch: str) -> Source:
    file = urlsplit(place).path.rpartition("/")[2] if "://" in place else Path(place).name
    if others := [other for other in platforms.ARCHITECTURES if other != arch and other in file]:
        raise Refusal(f"{file} is for {others[0]}.", f"This host is {arch}.", "Correct rankzero_hpcx_source.")
    if "://" in place:
        sha256 = sha256 or next((each.sha256 for each in ARCHIVES if each.url == place), "")
    elif not sha256:
        sha256 = _checksum(place)
    if not sha256:
        cause = "Root would unpack whatever that address serves."
        raise Refusal(f"{file} has no known checksum.", cause, "Set rankzero_hpcx_sha256 to its SHA-256.")
    version = found[1] if (found := re.match(r"hpcx-v(\d[\d.]*\d)", file)) else f"from {file}"
    url = place if "://" in place else Path(place).as_uri()
    return Source(file or "hpcx.tbz", version, sha256, url, variable="rankzero_hpcx_sha256", holds=_IN_EVERY_ARCHIVE)


@functools.cache
def _checksum(file: str) -> str:
    try:
        return digests.of_file(file)
    except OSError as error:
        remedy = "Set rankzero_hpcx_source to the archive on the controller. rankzero_mpi_prefix adopts a folder."
        raise Refusal(f"{file} cannot be read on the controller.", f"{error.strerror}.", remedy) from None
