"""Known sources. A new release is a new row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._base.errors import Refusal
from ...module_utils._base.releases import numbers, series

UNRESOLVED = "unresolved"  # for a digest or a key that only a download would tell, in check mode


@dataclass(frozen=True)
class Source:
    """One file under one checksum, and the places that may have it."""

    file: str
    version: str
    sha256: str
    url: str = ""
    requirement: str = ""  # for the controller's pip
    apt: str = ""  # a distribution's source package that holds the same archive
    folder: str = ""  # in this collection
    checkout: str = ""  # a folder on the controller, or a git address
    variable: str = ""  # set if the checksum is the user's
    holds: str = ""  # a pattern for a member of the archive, which tells that it is the right kind


_MPICH = {
    "x86_64": "8fed465ebff269ea2ebac179a25de02671ddf8df476e0f115be089015015cfd4",
    "aarch64": "992ae6ebb0da97d49d7a67000ae8112da9a3825da1bb1e6f1d196428a0410f2d",
}
_MPICH_SOURCES = {
    "4.0.3": "17406ea90a6ed4ecd5be39c9ddcbfac9343e6ab4f77ac4e8c5ebe4a3e3b6c501",
    "4.1.2": "3492e98adab62b597ef0d292fb2459b6123bc80070a8aa0a30be6962075a12f0",
    "4.2.3": "7a019180c51d1738ad9c5d8d452314de65e828ee240bcb2d1f80de9a65be88a8",
    "4.3.2": "47d774587a7156a53752218c811c852e70ac44db9c502dc3f399b4cb817e3818",
    "5.0.1": "8c1832a13ddacf071685069f5fadfd1f2877a29e1a628652892c65211b1f3327",
    # Debian 12's repacked archive, which upstream does not serve.
    "4.0.2": "b27039f964afeb6b8a3e009c56b441cbe368c26d6d6476ad3bb7190996875860",
}
# For a builder on which the distribution's package cannot be had: (program, architecture) -> version, tags, checksum.
_TOOLS = {
    ("cmake", "x86_64"): (
        "3.31.10",
        "manylinux_2_17_x86_64.manylinux2014_x86_64",
        "2f766bb46367e5e0559fa33184653754bce044583a06014dcaebf8e6dff8a1f1",
    ),
    ("cmake", "aarch64"): (
        "3.31.10",
        "manylinux_2_17_aarch64.manylinux2014_aarch64",
        "a4a5615f31f692c9b9aa8b365704e4b76172348af6fa40e16fea3f118bb01194",
    ),
    ("patchelf", "x86_64"): (
        "0.19.3.0",
        "manylinux1_x86_64.manylinux_2_5_x86_64.musllinux_1_1_x86_64",
        "1668a30fcc414debbb1604cd0a361b2f28a33a0ff6e74a74bc71766ee746e21f",
    ),
    ("patchelf", "aarch64"): (
        "0.19.3.0",
        "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
        "3c1cde40c0c5769415c29bcb510c6e529a061f4e11c91d4d74c367bf566d1d0c",
    ),
}
TOOLS = ("cmake", "patchelf")
HOROVOD = Source(
    "horovod-0.28.1.tar.gz",
    "0.28.1",
    "92a43f5a94c43907a56805bad15f19700c62ffc83b7ca483f9e104e229f67ef0",
    requirement="horovod==0.28.1",
)
_CPYTHON = {
    "3.9.25": "00e07d7c0f2f0cc002432d1ee84d2a40dae404a99303e3f97701c10966c91834",
    "3.10.20": "de6517421601e39a9a3bc3e1bc4c7b2f239297423ee05e282598c83ec0647505",
    "3.11.15": "272179ddd9a2e41a0fc8e42e33dfbdca0b3711aa5abf372d3f2d51543d09b625",
    "3.12.13": "c08bc65a81971c1dd5783182826503369466c7e67374d1646519adf05207b684",
    "3.13.13": "2ab91ff401783ccca64f75d10c882e957bdfd60e2bf5a72f8421793729b78a71",
    "3.14.4": "d923c51303e38e249136fc1bdf3568d56ecb03214efdef48516176d3d7faaef8",
}
_TORCHVISION = {
    "0.13.0": "2fe9139150800820d02c867a0b64b7c7fbc964d48d76fae235d6ef9215eabcf4",
    "0.13.1": "c32fab734e62c7744dadeb82f7510ff58cc3bca1189d17b16aa99b08afc42249",
    "0.14.1": "ced67e1cf1f97e168cdf271851a4d0b6d382ab7936e7bcbb39aaa87239c324b6",
    "0.15.2": "1efcb80e0a6e42c54f07ee16167839b4d302aeeecc12839cc47c74b06a2c20d4",
    "0.16.2": "8c1f2951e98d8ada6e5a468f179af4be9f56d2ebc3ab057af873da61669806d7",
    "0.17.2": "0f9304acd77aafb7cfaf3fd5e318b2986ecc73547394b971d710eacd59f3e78e",
    "0.18.0": "3e61cbac33986a862a59cd733fd65da8b2c2a6160a66556cfa0e850f62fd43c7",
    "0.18.1": "347d472a9ceecc44e0bee1eda140d63cfaffc74a54ec07d4b98da7698ce75516",
    "0.19.1": "083e75c467285595ec3eb3c7aa8493c19e53d7eb42f13046fb56a07c8897e5a8",
    "0.20.0": "b59d9896c5c957c6db0018754bbd17d079c5102b82b9be0b438553b40a7b6029",
    "0.20.1": "7e08c7f56e2c89859310e53d898f72bccc4987cd83e08cfd6303513da15a9e71",
    "0.21.0": "0a4a967bbb7f9810f792cd0289a07fb98c8fb5d1303fae8b63e3a6b05d720058",
    "0.22.0": "83ed8855cdfb138aba6f116f8fd8da8b83463170dad67a70f60327915ed12014",
    "0.22.1": "fa1b0a58e13c08329bcff8d52607b4e25944fd074c01dee1b501c8158fadcdec",
    "0.23.0": "db5a91569e5eb4a3b02e9eaad6080335f5ae3824890a697f5618541999f04027",
    "0.24.0": "f799cdd1d67a3edbcdc6af8fb416fe1b019b512fb426c0314302cd81518a0095",
    "0.24.1": "071da2078600bfec4886efab77358c9329abfedcf1488b05879b556cb9b84ba7",
    "0.25.0": "a7ac1b3ab489d71f6e27edfad1e27616e4b8a9b1517e60fce4a950600d3510e8",
    "0.26.0": "fb95b6b78b3801c4d4d6332f7a5a0b6c624588e1b39e0d6fa145227b0c749403",
    "0.27.1": "705d5ab7d01af9ece3bfbb1486eed3c23a2f68414fcc9c9a88910fb3c018c3db",
}
PYTORCH_REPOSITORY = "https://github.com/pytorch/pytorch"
PYTORCH_INDEX = "https://download.pytorch.org/whl"
CPU_WHEELS = f"{PYTORCH_INDEX}/cpu"


def torchvision_for(pytorch: str) -> str:
    major, minor, patch = numbers(pytorch)
    if major == 1:
        return f"0.{minor + 1}.{patch}"
    return f"0.{minor + 15}.{patch + 1 if minor == 0 else patch}"


def mpich_wheel(arch: str) -> Source:
    file = f"mpich-5.0.2-py3-none-manylinux_2_28_{arch}.whl"
    return Source(file, "5.0.2", _MPICH[arch], requirement="mpich==5.0.2")


def mpich_source(version: str, sha256: str) -> Source:
    version, sha256, variable = pick("mpich", _MPICH_SOURCES, version, sha256)
    file = f"mpich-{version}.tar.gz"
    url = f"https://www.mpich.org/static/downloads/{version}/{file}"
    return Source(file, version, sha256, url, apt="mpich", variable=variable, holds=r"[^/]+/configure")


def tool(name: str, arch: str) -> Source:
    version, tags, sha256 = _TOOLS[name, arch]
    return Source(f"{name}-{version}-py3-none-{tags}.whl", version, sha256, requirement=f"{name}=={version}")


def cpython(version: str, sha256: str) -> Source:
    version, sha256, variable = pick("python", _CPYTHON, version, sha256)
    file = f"Python-{version}.tar.xz"
    url = f"https://www.python.org/ftp/python/{version}/{file}"
    return Source(file, version, sha256, url, apt=f"python{series(version)}", variable=variable)


def torchvision(version: str, sha256: str) -> Source:
    version, sha256, variable = pick("torchvision", _TORCHVISION, version, sha256)
    url = f"https://github.com/pytorch/vision/archive/v{version}.tar.gz"
    return Source(f"vision-{version}.tar.gz", version, sha256, url, apt="pytorch-vision", variable=variable)


def pick(name: str, known: Mapping[str, str], version: str, sha256: str) -> tuple[str, str, str]:
    version = max((each for each in known if series(each) == version), key=numbers, default=version)
    variable = f"rankzero_{name}_sha256"
    if not sha256 and version not in known:
        raise Refusal(
            f"The source of {name} {version} has no known checksum.",
            f"It has to be compiled, and the known versions are {', '.join(known)}.",
            f"Set {variable} to the SHA-256 of its archive, or choose another version.",
        )
    return version, sha256 or known[version], variable if sha256 else ""
