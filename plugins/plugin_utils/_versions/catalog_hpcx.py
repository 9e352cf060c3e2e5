"""HPC-X archives with known checksums. Its file names have too many exceptions to be derived.

The checksums are those that Azure's HPC images (Azure/azhpc-images) pin; NVIDIA publishes no list.
"""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base.releases import numbers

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


def offered(system: str, arch: str, cuda_major: str, has_infiniband: bool) -> list[HpcxArchive]:
    """The best first: for the stack's CUDA, the newest, and for the distribution's own drivers without InfiniBand."""

    def merit(archive: HpcxArchive) -> tuple[object, ...]:
        return archive.is_for(f"cuda{cuda_major}"), numbers(archive.version), archive.is_for("inbox") != has_infiniband

    return sorted((each for each in ARCHIVES if each.is_for(system) and each.is_for(arch)), key=merit, reverse=True)
