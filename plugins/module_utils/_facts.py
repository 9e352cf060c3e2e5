"""Everything that the plan needs to know about a host, in one call that changes nothing."""

from __future__ import annotations

import glob
import os
import platform
import pwd
import re
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import cast

from ansible.module_utils import distro

from ._base import digests
from ._base.paths import escape
from ._build import editable, job_folder
from ._journal import journal_files, latest_entries, prefixes, preparation, transaction
from ._loader import cache, survey
from ._model import receipt
from ._model.facts import Account, Facts, Gpu, MemberFacts, OtherStack, Questions
from ._model.layout import LOCAL_TRANSFERS
from ._model.settings import Settings
from ._prefix import conda, stack_damage, trees
from ._scan.copies import find_copies
from ._system import (
    accounts,
    adoptable,
    hardware,
    hpcx,
    memlock,
    network,
    platforms,
    prefix_place,
    slurm,
    ssh_key,
    toolchains,
    user_env,
)

_FAMILIES = ("libmpi", "libproto")
_CPU_FEATURES = ("avx", "f16c", "fma")
# Of the kernel's flags, those that a compiler may use unasked: on x86_64, and on aarch64.
_INSTRUCTIONS = re.compile(
    r"pni|ssse3|sse4\w+|popcnt|abm|movbe|bmi\d|adx|f16c|fma4?|xop|avx\w*|amx\w+|gfni|v?aes|v?pclmulqdq|sha\w+"
    r"|atomics|crc32|fphp|fcma|jscvt|i?lrcpc|asimd\w+|sve\w*|sme\w*|bf16|i8mm"
)
_AWS_LIBRARIES = ("/opt/amazon/efa/lib*/libfabric.so*", "/opt/amazon/ofi-nccl/lib*/**/libnccl-net*.so")


def _of_member(settings: Settings, present: Collection[str]) -> MemberFacts:
    """`present` are the hosts of this run, who speak for themselves."""
    prefix = settings["prefix"]
    account = accounts.describe(settings["user"], settings["manage_user"], settings["activation"] != "module")
    prefix_place.check_prefix(prefix)
    active, public_key = receipt.read(prefix), ssh_key.public_half(prefix, settings["user"])
    trusted, reached = [], network.address(settings["interface"])
    if active:
        if active["settings"]["manage_ssh"] and public_key and not settings["rotate_keys"]:
            trusted = [each["name"] for each in active["members"]]
        active["members"] = [each for each in active["members"] if each["name"] not in present]
    is_system, switches = settings["activation"] == "system", transaction.read(prefix)
    return {
        "cores": len(os.sched_getaffinity(0)),
        "gpus": cast(list[Gpu], hardware.gpus()),  # that file is sent to ranks alone, and imports no model
        "fabric": hardware.fabric(),
        "rdma_ports": [port["name"] for port in hardware.rdma_ports() if port["is_up"]],
        "account": account,
        "has_sudo": accounts.has_sudo(settings["user"]),
        "as_root": os.geteuid() == 0,
        "highest_memlock": memlock.raise_to_highest() if settings["manage_limits"] else "",
        "interface": reached["interface"],
        "address": reached["address"],
        "network": reached["network"],
        "own_names": network.own_names(),
        "sshd": network.ssh_server(),
        "has_key": os.path.exists(ssh_key.path(prefix)),
        "public_key": public_key,
        "trusted_hosts": trusted,
        "prefix_identity": prefix_place.identity(prefix),
        "system_bashrc": next((file for file in ("/etc/bash.bashrc", "/etc/bashrc") if os.path.exists(file)), ""),
        "stale_cache": is_system and bool(survey.take(cache.entries()).stale_reasons),
        "receipt": active,
        "receipt_sha256": digests.of_file(receipt.path(prefix)) if active else "",
        "previous_damage": "",
        "interrupted": preparation.pending() or bool(switches.open_run),
        "kept_runs": switches.kept_runs,
    }


def for_members(settings: Settings, present: Collection[str]) -> MemberFacts:
    """Enough to refresh the cluster, or to roll back."""
    found = _of_member(settings, present)
    previous = found["receipt"] and found["receipt"]["previous"]
    return {**found, "previous_damage": stack_damage.first(previous) if previous else ""}


def gather(settings: Settings, present: Collection[str], connecting_user: str, questions: Questions) -> Facts:
    release, arch, prefix = _release(), platform.machine(), settings["prefix"]
    distribution = platforms.find(release, arch)
    member = _of_member(settings, present)
    account = member["account"]
    present_user = connecting_user if account["uid"] is None else account["name"]
    modules = toolchains.module_environment(present_user, settings["build_modules"])
    adopted, instructions = _adopted(questions), _instructions()
    users_folder, to_make = settings["python_env"] or conda.folder(settings, account), conda.lacking(settings, account)
    python = to_make.foreseen() if to_make else user_env.describe(users_folder, present_user, prefix)
    if questions.get("pytorch_of_image"):
        python = user_env.of_ngc_image(present_user, prefix)
    # An environment has gigabytes. verify reads those, and the proof uses them.
    packages = glob.glob(f"{prefix}/pkgs/*")
    whole = [tree for tree in packages if not trees.damage(tree, by_content=not trees.is_environment(tree))]
    other_stacks = _other_stacks(prefix, account)
    connecting_home = pwd.getpwnam(connecting_user).pw_dir
    places = {
        "prefix": prefix,
        "builds": job_folder.parent(prefix),
        "quarantine": journal_files.FOLDER,
        "system": "/usr",
        "transfers": connecting_home if os.access(connecting_home, os.W_OK) else LOCAL_TRANSFERS,
    }
    return {
        **member,
        "platform": {
            "release": release,
            "arch": arch,
            "glibc": platform.libc_ver()[1],
            "gcc": toolchains.gcc(modules) or distribution.gcc,
            "cpu": [name for name in _CPU_FEATURES if name in instructions],
            "modules": modules,
            "adopted": adopted,
            "own_python": python,
        },
        "instructions": instructions,
        "user_env_owner": Path(python["site"]).owner() if python and not to_make else "",
        "own_python_release": user_env.release(python, present_user) if python and not to_make else "",
        "mpi_of_own_pytorch": user_env.mpi_of_pytorch(python),
        "conda_env": asdict(to_make) if to_make else {},
        "editable": editable.describe(questions.get("editable", ""), account),
        "cmake": toolchains.cmake(modules),
        "gpu_hardware": hardware.has_gpu_hardware(),
        "cuda_toolkits": toolchains.cuda_toolkits(settings["cuda_home"], modules),
        "aws_libraries": _folders_of(_AWS_LIBRARIES),
        "missing_folders": [name for name, path in questions.get("folders", {}).items() if not os.path.isdir(path)],
        "pmi_plugins": slurm.pmi_plugins({**settings, "user": present_user}) if settings["launcher"] == "slurm" else [],
        "home_identity": prefix_place.identity(os.path.dirname(account["home"])),
        "room": {place: prefix_place.room(path) for place, path in places.items()},
        "missing_packages": preparation.missing_packages(platforms.every_package_name(distribution)),
        "installed": whole,
        "without_digests": [tree for tree in whole if not trees.is_environment(tree) and not trees.has_digests(tree)],
        "generations": [tree for tree in glob.glob(f"{prefix}/generations/*") if not trees.damage(tree, True)],
        "entries_in_place": latest_entries.key_if_in_place(prefix),
        "other_stacks": list(other_stacks.values()),
        "building": job_folder.known(prefix),
        "cached": {
            escape(os.path.realpath(entry.path)): entry.soname
            # Of a file's names, the one with a version counts: a purge may take the other and leave the file.
            for entry in sorted(cache.entries(), key=lambda entry: len(entry.soname))
            if entry.soname.startswith(_FAMILIES)
        },
        "scan": find_copies(
            present_user, prefix, settings["purge_paths"], list(other_stacks), keep=settings["purge_keep"]
        ).to_dict(),
    }


def _other_stacks(prefix: str, account: Account) -> dict[str, OtherStack]:
    """By prefix: whose shells each has."""
    found: dict[str, OtherStack] = {
        other: {"prefix": other, "user": account["name"], "activation": "user"}
        for other in accounts.stacks_in_shells(account["home"])
        if other != prefix
    }
    for other in prefixes.beside(prefix):
        if active := receipt.read(other):
            found[other] = {"prefix": other, "user": active["user"], "activation": active["settings"]["activation"]}
        else:  # its first run failed
            found[other] = {"prefix": other, "user": "", "activation": "module"}
    return found


def _instructions() -> list[str]:
    """Under an emulator, as in an image build for another architecture, the file describes the real processor."""
    heading = "Features" if platform.machine() == "aarch64" else "flags"
    flags = re.findall(rf"(?m)^{heading}\s*:(.*)", Path("/proc/cpuinfo").read_text())
    return sorted(filter(_INSTRUCTIONS.fullmatch, "".join(flags[:1]).split()))


def _release() -> str:
    """Such as "debian 12". `distro.id()` would rename some, and this is part of every key."""
    return f"{distro.os_release_attr('id') or 'linux'} {distro.os_release_attr('version_id')}"


def _adopted(questions: Questions) -> dict[str, str]:
    if "adopt" in questions:
        return adoptable.existing(questions["adopt"])
    root = questions.get("adopt_hpcx", "")
    if root == "usual":
        root = hpcx.USUAL_PLACE if os.path.isdir(hpcx.USUAL_PLACE) else ""
    return adoptable.hpc_x(root, questions["hpcx_openmpi"]) if root else {}


def _folders_of(patterns: tuple[str, ...]) -> list[str]:
    files = (file for pattern in patterns for file in sorted(glob.glob(pattern, recursive=True)))
    return list(dict.fromkeys(map(os.path.dirname, files)))
