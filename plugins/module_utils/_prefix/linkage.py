"""Works out what the loader is to be asked about a host's stack."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from .._base.paths import escape, unescape
from .._loader import rules, trace
from .._model.linkage import BuiltFiles, CacheRules, Linkage
from .._model.receipt import ReceiptToProve
from .._system import elf
from . import trees


def mpi_library(active: ReceiptToProve) -> str:
    """An adopted one, and the distribution's, lie outside the stack."""
    return active["mpi"]["library"] or os.path.realpath(f"{active['folders']['mpi']}/lib/libmpi.so")


def cache_rules(active: ReceiptToProve) -> CacheRules:
    if active["settings"]["activation"] != "system" or active["is_trial"]:
        return {}
    return {
        "present": {soname: os.path.realpath(active["libraries"][soname]) for soname in active["cached"]},
        "absent": active["banned"]["sonames"],
        "absent_paths": active["banned"]["paths"],
    }


def describe(active: ReceiptToProve, built: BuiltFiles, ranks: Mapping[str, str]) -> Linkage:
    """`ranks` is the environment of the ranks."""
    user_env = active["own_python"].get("path")
    return {
        "files": _files(active, built),
        "user": active["user"],
        "search": {name: escape(ranks[name]) for name in ("LD_LIBRARY_PATH", "LD_PRELOAD") if name in ranks},
        "homes": {name: os.path.realpath(folder) for name, folder in active["folders"].items()},
        "mpi_library": mpi_library(active),
        "user_env": os.path.realpath(user_env) if user_env else "",
    }


def ask_the_loader(wanted: CacheRules, linkage: Linkage) -> dict[str, Any]:
    """What ldconfig_verify and linkage_info would answer."""
    violations = rules.check(wanted["absent"], wanted["present"], wanted["absent_paths"], fresh=True) if wanted else []
    search = {name: unescape(value) for name, value in linkage["search"].items()}
    files, problems = trace.of_files(linkage["files"], search, linkage["user"])
    return {"violations": [asdict(each) for each in violations], "files": files, "problems": problems}


def _files(active: ReceiptToProve, built: BuiltFiles) -> list[str]:
    folders = active["folders"]
    files = [file for name in built["folders"] if name in folders for file in trees.files(folders[name])]
    if pieces := [piece for name, piece in built["in_python"].items() if name in active["versions"]]:
        files += [file for file in trees.files(folders["python"]) if any(piece in file for piece in pieces)]
    prefix = active["settings"]["prefix"]
    wanted = (file for file in files if not any(piece in file.removeprefix(prefix) for piece in built["optional"]))
    return [file for file in wanted if not os.path.islink(file) and (read := elf.read(file)) and read.needed]
