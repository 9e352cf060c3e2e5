"""protobuf's releases: their sources, their build systems and their sonames."""

from __future__ import annotations

from ...module_utils._base.releases import numbers, series
from .catalog import Source, pick

_REPOSITORY = "https://github.com/protocolbuffers/protobuf"
# Before 3.20, the release's protobuf-cpp archive, which has a configure script. From then on, the tag's archive.
_SOURCES = {
    "3.5.1": "c28dba8782da2cfea1e11c61d335958c31a9c1bc553063546af9cbe98f204092",
    "3.20.3": "9c0fd39c7a08dff543c643f0f4baf081988129a411b977a07c46221793605638",
    "3.21.12": "930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53",
    "25.3": "d19643d265b978383352b3143f04c0641eea75a75235c111cc01a1350173180e",
}
ABSEIL = Source(
    "abseil-cpp-20230802.1.tar.gz",
    "20230802.1",
    "987ce98f02eefbaf930d6e38ab16aa05737234d7afbab2d5c4ea7adbe50c28ed",
    "https://github.com/abseil/abseil-cpp/archive/refs/tags/20230802.1.tar.gz",
)


def release(typed: str) -> str:
    """3.21.12 is also known as 21.12, and 25.3 as 3.25.3 and 4.25.3."""
    major, minor, *__ = numbers(typed)
    if major in (20, 21):
        return f"3.{typed}"
    if major < 20 and minor >= 22:
        return typed.partition(".")[2] + ".0" * (typed.count(".") == 1)
    return typed


def needs_abseil(version: str) -> bool:
    return numbers(version) >= (22,)


def recipe(version: str) -> str:
    """Before 3.20, CMake gives the libraries other sonames than the ones that people's programs ask for."""
    return "protobuf" if numbers(version) >= (3, 20) else "protobuf-autotools"


def source(typed: str, sha256: str) -> Source:
    version, sha256, variable = pick("protobuf", _SOURCES, release(typed), sha256)
    if recipe(version) == "protobuf":
        file, url = f"protobuf-{version}.tar.gz", f"{_REPOSITORY}/archive/v{version}.tar.gz"
        return Source(file, version, sha256, url, apt="protobuf", variable=variable)
    file = f"protobuf-cpp-{version}.tar.gz"
    url = f"{_REPOSITORY}/releases/download/v{version}/{file}"
    return Source(file, version, sha256, url, variable=variable, holds=r"[^/]+/configure")


def sonames(version: str) -> list[str]:
    if needs_abseil(version):
        number = f"{series(version)}.0"
    else:  # 3.6.1 took a number of its own
        number = str(numbers(version)[1] + (11 if numbers(version) >= (3, 6, 1) else 10))
    return [f"{name}.so.{number}" for name in ("libprotobuf", "libprotobuf-lite", "libprotoc")]
