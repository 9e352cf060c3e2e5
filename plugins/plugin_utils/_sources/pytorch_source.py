"""Finds the tree that PyTorch is built from, and refuses one that cannot be built."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import tomllib

from ...module_utils._base import digests, releases
from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import some
from ...module_utils._build import pytorch_tree
from .._settings.lockfile import LockFile
from .._settings.settings import Settings
from .._stack.planned_host import PlannedHost
from .._store import checkouts, tars
from .._store.store import Store, stored_source
from .._versions import catalog, frameworks
from .._versions.catalog import UNRESOLVED, Source
from .._versions.pep440 import Requirement
from . import origins
from .pytorch_archive import PytorchArchive

_RECORD_MEGABYTES = 1
_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
Found = dict[str, Any]  # what pytorch_tree.declared returns, with the `source` and the archive's `top`


@dataclass(frozen=True)
class PytorchTree:
    source: Source  # it has no checksum if the tree is on the host
    requires: Sequence[str] = ()  # to build and to run
    backend: str = _LEGACY_BACKEND
    top: str = ""  # its folder in the archive
    host: str = ""  # that has it


def find(
    host: PlannedHost, store: Store, lock_file: LockFile | None, may_fetch: bool, say: Callable[[str], None]
) -> PytorchTree | None:
    """None if PyTorch comes as a wheel. What has yet to be fetched stays unresolved unless `may_fetch`."""
    settings, own = host.settings, host.facts["platform"]["own_python"]
    if not frameworks.builds_pytorch(settings, own):
        return None
    if present := frameworks.present_version(own, "pytorch"):
        cause = "That would win over the one from source, and your packages are never replaced."
        remedy = "Uninstall torch there, or name a new environment in rankzero_conda_env."
        raise Refusal(f"{own['path']} has its own PyTorch {present}.", cause, remedy)
    if lock_file:  # nothing is built, so the source need not be at hand
        section = lock_file.platforms[0]
        return PytorchTree(Source(version=section["versions"]["pytorch"], **section["artifacts"]["pytorch"]["source"]))
    if folder := settings["pytorch_editable"]:
        found = {**host.facts["editable"], "source": asdict(Source("", "", "")), "top": ""}
        return replace(_checked(found, folder, settings), host=host.name)
    expected = frameworks.wanted_versions(settings, {})["pytorch"].partition("+")[0]
    address = settings["pytorch_source"] or f"{checkouts.GIT}{catalog.PYTORCH_REPOSITORY}@v{expected}"
    if address.startswith("/"):
        return _checked(_local(Path(address), settings["pytorch_sha256"], store, may_fetch), address, settings)
    record = _record(address, settings["pytorch_sha256"])
    if (known := store.read(record)) is None:
        if not may_fetch:
            return PytorchTree(Source(address, _tag(address) or expected, UNRESOLVED))
        store.check(_RECORD_MEGABYTES)
        say(f"Fetching {address}")
        known = _cloned(address, store) if address.startswith(checkouts.GIT) else _downloaded(address, settings, store)
        store.write(record, known)
    return _checked(known, address, settings)


def _record(address: str, sha256: str) -> str:
    return f"locks/pytorch-{digests.key([address, sha256])}.json"


def _local(path: Path, sha256: str, store: Store, may_write: bool) -> Found:
    try:
        if path.is_dir():
            return _of_folder(path, str(path))
        found = digests.of_file(path)
    except OSError as error:
        remedy = "Name an archive or a folder on the controller, or git+URL@REF."
        cause = f"{error.filename}: {error.strerror}."
        raise Refusal("rankzero_pytorch_source cannot be read.", cause, remedy, "localhost") from None
    if sha256 not in ("", found):
        remedy = "Do not trust that file, or correct rankzero_pytorch_sha256."
        raise Refusal(f"{path} has the wrong checksum.", f"It is {found}.", remedy, "localhost")
    # Reading a release's archive takes much longer than its checksum, and every run would.
    if (known := store.read(record := _record(str(path), found))) is None:
        known = _of_archive(path, Source(path.name, "", found, path.as_uri()))
        if may_write:
            store.check(_RECORD_MEGABYTES)
            store.write(record, known)
    return known


def _cloned(address: str, store: Store) -> Found:
    with store.scratch() as folder:
        commit = checkouts.fetch(address, folder / "checkout")
        found = _of_folder(folder / "checkout", commit)
        checkouts.pack(str(folder / "checkout"), folder / "packed")
        store.keep(folder / "packed", stored_source(found["source"]["file"], found["source"]["sha256"]))
    return found


def _downloaded(url: str, settings: Settings, store: Store) -> Found:
    source = Source(posixpath.basename(url), "", settings["pytorch_sha256"], url, variable="rankzero_pytorch_sha256")
    file = store.source(source.sha256) or origins.obtain(source, store, settings["mirror"])
    return _of_archive(file, source)


def _of_folder(folder: Path, origin: str) -> Found:
    declared = pytorch_tree.declared(pytorch_tree.TreeFolder(folder), origin)
    source = Source("pytorch.tar", "", checkouts.digest(folder), checkout=origin)
    return {**declared, "source": asdict(source), "top": tars.TOP}


def _of_archive(file: Path, source: Source) -> Found:
    archive = PytorchArchive(file)
    return {**pytorch_tree.declared(archive, source.file), "source": asdict(source), "top": str(archive.top)}


def _checked(found: Found, name: str, settings: Settings) -> PytorchTree:
    if found["missing"] and not settings["pytorch_system_libs"]:
        raise Refusal(
            f"{name} lacks its submodules.",
            f"Nothing is in {some(found['missing'])}.",
            "Run `git submodule update --init --recursive` there, or take the release's own pytorch-v….tar.gz; "
            'GitHub\'s "Source code" archives have none. Or install them all, and set rankzero_pytorch_system_libs.',
        )
    texts = found["texts"]
    source = Source(**{**found["source"], "version": _version(texts["version.txt"], name, settings)})
    try:
        project = tomllib.loads(texts["pyproject.toml"])
        system = project.get("build-system", {})
        requires = [*system.get("requires", ()), *project.get("project", {}).get("dependencies", ())]
        requires = [str(Requirement(each)) for each in (*requires, *_install_requires(texts["setup.py"]))]
    except (SyntaxError, ValueError) as error:
        cause = f"Its setup.py or pyproject.toml is malformed: {error}"
        raise Refusal(f"{name} cannot be built.", cause, "Finish the edit or the merge there.") from None
    return PytorchTree(source, requires, system.get("build-backend", _LEGACY_BACKEND), found["top"])


def _version(text: str, name: str, settings: Mapping[str, Any]) -> str:
    """A tree may only know its series: the one of v1.12.1 calls itself 1.12.0a0."""
    own = re.findall(r"\d+\.\d+\.\d+", text)[0]
    asked = settings["pytorch_version"].partition("+")[0]
    if asked and releases.series(asked) != releases.series(own):
        raise Refusal(f"rankzero_pytorch_version is {asked}.", f"{name} is PyTorch {own}.", "Unset the variable.")
    exact = (each for each in (asked, _tag(name)) if each.startswith(f"{releases.series(own)}."))
    return str(next(exact, own))


def _tag(address: str) -> str:
    return "".join(re.findall(r"[@-]v(\d+\.\d+\.\d+)(?:\.tar\.\w+)?$", address))


def _install_requires(setup: str) -> list[str]:
    assignments = (node for node in ast.walk(ast.parse(setup)) if isinstance(node, ast.Assign))
    lists = (each.value for each in assignments if ast.unparse(each.targets[0]) == "install_requires")
    items = (item for each in lists if isinstance(each, ast.List) for item in each.elts)
    return [str(item.value) for item in items if isinstance(item, ast.Constant)]
