"""Finds the tree that PyTorch is built from, and refuses one that cannot be built."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import tomllib

from ...module_utils._base import digests, releases
from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import some
from ...module_utils._build import pytorch_tree
from ...module_utils._model.locks import LockedPlatform
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._model.settings import Settings
from .._store import checkouts, tars
from .._store.store import Store, stored_source
from .._versions import catalog, frameworks
from .._versions.catalog import NO_SOURCE, UNRESOLVED, Source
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
    # For a tree that is built where it lies:
    host: str = ""
    folder: str = ""


@dataclass(frozen=True)
class WantedTree:
    address: str  # an archive or a folder on the controller, a URL, or git+URL@REF. Empty for the release's tag.
    sha256: str
    editable: str  # in the place of an address, a folder on the host
    needs_submodules: bool


@dataclass(frozen=True)
class SourceAccess:
    store: Store
    locked: LockedPlatform | None
    may_fetch: bool  # if not, what has yet to be fetched stays unresolved
    say: Callable[[str], None]


def find(wanted: WantedTree, host: PlannedHost, access: SourceAccess) -> PytorchTree:
    settings, store = host.settings, access.store
    if present := frameworks.present_version(host.user_env, "pytorch"):
        cause = "That would win over the one from source, and your packages are never replaced."
        remedy = "Uninstall torch there, or name a new environment in rankzero_conda_env."
        raise Refusal(f"{host.user_env['path']} has its own PyTorch {present}.", cause, remedy)
    if access.locked:  # nothing is built, so the source need not be at hand
        pinned = access.locked["artifacts"]["pytorch"]["source"]
        return PytorchTree(Source(pinned["file"], access.locked["versions"]["pytorch"], pinned["sha256"]))
    if wanted.editable:
        found = {**host.facts["editable"], "source": asdict(NO_SOURCE), "top": ""}
        return replace(_checked(found, wanted.editable, wanted, settings), host=host.name, folder=wanted.editable)
    expected = frameworks.wanted_versions(settings, {})["pytorch"].partition("+")[0]
    address = wanted.address or f"{checkouts.GIT}{catalog.PYTORCH_REPOSITORY}@v{expected}"
    if address.startswith("/"):
        return _checked(_local(Path(address), wanted.sha256, store, access.may_fetch), address, wanted, settings)
    record = _record(address, wanted.sha256)
    if (known := store.read(record)) is None:
        if not access.may_fetch:
            return PytorchTree(Source(address, _tag(address) or expected, UNRESOLVED))
        store.check(_RECORD_MEGABYTES)
        access.say(f"Fetching {address}")
        if address.startswith(checkouts.GIT):
            known = _cloned(address, store)
        else:
            known = _downloaded(address, wanted.sha256, settings["mirror"], store)
        store.write(record, known)
    return _checked(known, address, wanted, settings)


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


def _downloaded(url: str, sha256: str, mirror: str, store: Store) -> Found:
    source = Source(posixpath.basename(url), "", sha256, url, variable="rankzero_pytorch_sha256")
    file = store.source(source.sha256) or origins.obtain(source, store, mirror)
    return _of_archive(file, source)


def _of_folder(folder: Path, origin: str) -> Found:
    declared = pytorch_tree.declared(pytorch_tree.TreeFolder(folder), origin)
    source = Source("pytorch.tar", "", checkouts.digest(folder), checkout=origin)
    return {**declared, "source": asdict(source), "top": tars.TOP}


def _of_archive(file: Path, source: Source) -> Found:
    archive = PytorchArchive(file)
    return {**pytorch_tree.declared(archive, source.file), "source": asdict(source), "top": str(archive.top)}


def _checked(found: Found, name: str, wanted: WantedTree, settings: Settings) -> PytorchTree:
    if found["missing"] and wanted.needs_submodules:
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


def _version(text: str, name: str, settings: Settings) -> str:
    """A tree may only know its series: the one of v1.12.1 calls itself 1.12.0a0."""
    declared = re.findall(r"\d+\.\d+\.\d+", text)[0]
    asked = settings["pytorch_version"].partition("+")[0]
    if asked and releases.series(asked) != releases.series(declared):
        raise Refusal(f"rankzero_pytorch_version is {asked}.", f"{name} is PyTorch {declared}.", "Unset the variable.")
    exact = (each for each in (asked, _tag(name)) if each.startswith(f"{releases.series(declared)}."))
    return str(next(exact, declared))


def _tag(address: str) -> str:
    return "".join(re.findall(r"[@-]v(\d+\.\d+\.\d+)(?:\.tar\.\w+)?$", address))


def _install_requires(setup: str) -> list[str]:
    assignments = (node for node in ast.walk(ast.parse(setup)) if isinstance(node, ast.Assign))
    lists = (each.value for each in assignments if ast.unparse(each.targets[0]) == "install_requires")
    items = (item for each in lists if isinstance(each, ast.List) for item in each.elts)
    return [str(item.value) for item in items if isinstance(item, ast.Constant)]
