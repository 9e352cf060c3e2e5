"""Everything that the plan needs to know about a host, in one call that changes nothing."""

from __future__ import annotations

import glob
import os
import platform
import pwd
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import digests
from ..build import job
from ..journal import preparation, store
from ..loader import cache
from ..paths import escape
from ..scan.copies import find_copies
from ..stack import hpcx, receipt, trees
from . import accounts, adoptable, disks, hardware, network, own_python, platforms, slurm, toolchains

_FAMILIES = ("libmpi", "libproto")
_CPU_FEATURES = ("avx", "f16c", "fma")
_FOLDERS = ("mpich_libfabric", "mpich_ucx", "mpich_slurm")
_AWS_LIBRARIES = ("/opt/amazon/efa/lib*/libfabric.so*", "/opt/amazon/ofi-nccl/lib*/**/libnccl-net*.so")


def gather(settings: Mapping[str, Any], connecting_user: str) -> dict[str, Any]:
    release, arch, prefix = _release(), platform.machine(), settings["prefix"]
    distribution = platforms.find(release, arch)
    account = accounts.describe(settings["user"], settings["manage_user"], settings["activation"] != "module")
    present_user = connecting_user if account["uid"] is None else account["name"]
    disks.check_prefix(prefix)
    modules = toolchains.module_environment(present_user, settings["build_modules"])
    adopted, gpus = _adopted(settings), hardware.gpus()
    python = own_python.describe(settings["python_env"], present_user, prefix)
    places = {
        "prefix": prefix,
        "builds": job.folder(prefix),
        "quarantine": store.FOLDER,
        "system": "/usr",
        "transfers": pwd.getpwnam(connecting_user).pw_dir,
    }
    return {
        # Hosts that agree in these share their builds.
        "platform": {
            "release": release,
            "arch": arch,
            "glibc": platform.libc_ver()[1],
            "gcc": toolchains.gcc(modules) or distribution.gcc,
            "cpu": sorted(set(_CPU_FEATURES) & set(Path("/proc/cpuinfo").read_text().split())),
            "modules": modules,
            "adopted": adopted,
            "own_python": python,
        },
        "own_python_owner": Path(python["site"]).owner() if python else "",
        "cmake": toolchains.cmake(modules),
        "cores": len(os.sched_getaffinity(0)),
        "gpus": gpus,
        "gpu_hardware": hardware.has_gpu_hardware(),
        "cuda_toolkits": toolchains.cuda_toolkits(settings["cuda_home"], modules),
        "fabric": hardware.fabric(),
        "aws_libraries": _folders_of(_AWS_LIBRARIES),
        "missing_folders": [name for name in _FOLDERS if settings[name] and not os.path.isdir(settings[name])],
        "pmi_plugins": slurm.pmi_plugins({**settings, "user": present_user}) if settings["launcher"] == "slurm" else [],
        "account": account,
        "home_identity": disks.identity(os.path.dirname(account["home"])),
        "as_root": os.geteuid() == 0,
        "highest_memlock": accounts.highest_memlock() if settings["manage_limits"] else "",
        **network.address(settings["interface"]),
        "sshd": network.ssh_server(),
        "room": {place: disks.room(path) for place, path in places.items()},
        "prefix_identity": disks.identity(prefix),
        "missing_packages": preparation.missing_packages(platforms.every_package_name(distribution)),
        "system_bashrc": next((file for file in ("/etc/bash.bashrc", "/etc/bashrc") if os.path.exists(file)), ""),
        "receipt": receipt.read(prefix),
        "receipt_sha256": digests.of_file(receipt.path(prefix)) if os.path.exists(receipt.path(prefix)) else "",
        "installed": [tree for tree in glob.glob(f"{prefix}/pkgs/*") if not trees.damage(tree)],
        "interrupted": preparation.pending(),
        "building": job.known(prefix),
        "cached": {
            escape(os.path.realpath(entry.path)): entry.soname
            for entry in cache.entries()
            if entry.soname.startswith(_FAMILIES)
        },
        "scan": find_copies(present_user, prefix, settings["purge_paths"]).to_dict(),
    }


def _release() -> str:
    fields = dict(re.findall(r"""(?m)^(\w+)=["']?([^"'\n]*)""", Path("/etc/os-release").read_text()))
    return f"{fields.get('ID', 'linux')} {fields.get('VERSION_ID', '')}"


def _adopted(settings: Mapping[str, Any]) -> dict[str, str]:
    """HPC-X is taken from its usual place unless the user asks for another."""
    if settings["mpi"] == "existing":
        return adoptable.existing(settings["mpi_prefix"])
    if settings["mpi"] != "hpcx" or settings["hpcx_source"] or settings["hpcx_version"]:
        return {}
    root = settings["mpi_prefix"] or (hpcx.USUAL_PLACE if os.path.isdir(hpcx.USUAL_PLACE) else "")
    return adoptable.hpc_x(root, settings["hpcx_openmpi"]) if root else {}


def _folders_of(patterns: tuple[str, ...]) -> list[str]:
    files = (file for pattern in patterns for file in sorted(glob.glob(pattern, recursive=True)))
    return list(dict.fromkeys(map(os.path.dirname, files)))
