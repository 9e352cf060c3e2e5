"""Saves installed packages as .deb files, and installs those again.

They are made from the files as they are and from dpkg's own records. That needs no network and no archive that
still has the version, and it keeps what the administrator edited.
"""

from __future__ import annotations

import base64
import contextlib
import io
import os
import re
import stat
import subprocess
import tarfile
from collections.abc import Callable, Iterable
from typing import BinaryIO, TypedDict

from .._base.paths import parents
from .._packages import dpkg, dpkg_tools
from .._system import commands
from .._system.programs import call, failure
from . import transfer

_LOCAL_FIELD = re.compile(r"^(?:Status|Config-Version|Conffiles|Triggers-\w+):.*\n(?: .*\n)*", re.MULTILINE)


class Saved(TypedDict):
    """What a .deb cannot say. Its paths are those on disk, after diversions."""

    version: str
    conffiles: dict[str, str]
    fingerprints: dict[str, str]  # of all files and links but conffiles; empty for one that had been deleted
    attributes: dict[str, dict[str, str]]  # extended attributes, in base64


def files(package: dpkg.DpkgPackage) -> list[str]:
    """The files and links that removing the package deletes, whether or not they are there."""
    names, diverted = dpkg.listed(package), dpkg.diversions(package)
    folders = _folders(names)
    paths = (diverted.get(name, name) for name in names if name not in folders and name not in package.conffiles)
    return [path for path in paths if not transfer.is_folder(path)]


def describe(package: dpkg.DpkgPackage) -> Saved:
    fingerprints = {path: transfer.fingerprint(path) for path in files(package)}
    attributes = {path: found for path in fingerprints if (found := _attributes(path))}
    return Saved(version=package.version, conffiles=package.conffiles, fingerprints=fingerprints, attributes=attributes)


def contents(deb: str) -> list[str]:
    command = ["dpkg-deb", "--fsys-tarfile", deb]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=commands.environment()) as reader:
        try:
            with tarfile.open(fileobj=reader.stdout, mode="r|") as tar:
                return [os.path.normpath(f"/{entry.name}") for entry in tar]
        except tarfile.TarError as error:
            raise failure("dpkg-deb", f"{deb}: {error}") from None


def archive(slot: str, key: str) -> str:
    return f"{slot}/{key.replace(':', '_')}.deb"


def needs(slot: str, key: str) -> list[tuple[dpkg.Relation, ...]]:
    """Of a saved package."""
    fields = call(["dpkg-deb", "--show", "--showformat", "${Pre-Depends},${Depends}", archive(slot, key)])
    return list(dpkg.relations(fields))


def save(package: dpkg.DpkgPackage, slot: str) -> None:
    path = archive(slot, package.key)
    if os.path.exists(path):
        return
    with open(f"{path}.part", "wb") as deb:
        deb.write(b"!<arch>\n" + _member_header("debian-binary", 4) + b"2.0\n")
        _add_tar(deb, "control.tar", lambda tar: _add_control(tar, package))
        _add_tar(deb, "data.tar", lambda tar: _add_data(tar, package))
        deb.flush()
        os.fsync(deb.fileno())
    call(["dpkg-deb", "--field", f"{path}.part", "Package"])  # nothing is removed unless dpkg can read its copy
    os.rename(f"{path}.part", path)
    transfer.sync(slot)


def install(saved: dict[str, Saved], slot: str) -> str:
    """Returns dpkg's complaints; the caller judges by the packages' states."""
    before = dpkg.packages()
    unpacked = dpkg_tools.run("--force-depends", "--unpack", *(archive(slot, key) for key in saved))
    for key, package in saved.items():
        # Without a new version to consider, dpkg leaves the file alone and keeps the digest that it was shipped with.
        for path, digest in package["conffiles"].items():
            if key in before and before[key].conffiles.get(path) == digest:
                transfer.delete(f"{os.path.realpath(path)}.dpkg-new")
    configured = dpkg_tools.run("--force-confdef", "--force-confold", "--configure", "--pending")
    return "".join(done.stderr for done in (unpacked, configured) if done.returncode)


def finish(package: Saved) -> None:
    """Delete the stand-ins of deleted files again, and put back extended attributes."""
    for path, fingerprint in package["fingerprints"].items():
        if not fingerprint and _is_stand_in(path):
            os.unlink(path)
    for path, attributes in package["attributes"].items():
        if transfer.fingerprint(path) == package["fingerprints"][path]:
            for name, value in attributes.items():
                os.setxattr(path, name, base64.b64decode(value), follow_symlinks=False)


def differing(package: Saved) -> list[str]:
    """The paths at which there now is something other than what was saved."""
    return [
        path
        for path, fingerprint in package["fingerprints"].items()
        if transfer.fingerprint(path) not in ("", fingerprint) and not _is_stand_in(path)
    ]


def _is_stand_in(path: str) -> bool:
    return os.path.lexists(path) and (status := os.lstat(path)).st_mode == stat.S_IFREG and not status.st_size


def _attributes(path: str) -> dict[str, str]:
    with contextlib.suppress(OSError):  # no such file, or no attributes on this file system
        names = os.listxattr(path, follow_symlinks=False)
        return {name: base64.b64encode(os.getxattr(path, name, follow_symlinks=False)).decode() for name in names}
    return {}


def _folders(names: Iterable[str]) -> set[str]:
    """dpkg's list does not say which names are folders, and on disk a folder may be a link, as /lib is."""
    return {"/.", *(parent for name in names for parent in parents(name))}


def _member_header(name: str, size: int) -> bytes:
    return f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode()


def _add_tar(deb: BinaryIO, name: str, fill: Callable[[tarfile.TarFile], None]) -> None:
    header_at = deb.tell()
    deb.write(_member_header(name, 0))
    start = deb.tell()
    with tarfile.open(fileobj=deb, mode="w|", format=tarfile.GNU_FORMAT, bufsize=1 << 20) as tar:
        fill(tar)
    size = deb.tell() - start  # a multiple of 512, so no padding follows
    deb.seek(header_at)
    deb.write(_member_header(name, size))
    deb.seek(0, os.SEEK_END)


def _add_control(tar: tarfile.TarFile, package: dpkg.DpkgPackage) -> None:
    control = os.fsencode(_LOCAL_FIELD.sub("", call(["dpkg-query", "--status", package.key])))
    entry = tarfile.TarInfo("./control")
    entry.size = len(control)
    tar.addfile(entry, io.BytesIO(control))
    for name in sorted(os.listdir(f"{dpkg.FOLDER}/info")):
        stem, __, member = name.rpartition(".")
        if stem == package.stem and member != "list":
            tar.add(f"{dpkg.FOLDER}/info/{name}", f"./{member}")


def _add_data(tar: tarfile.TarFile, package: dpkg.DpkgPackage) -> None:
    names, diverted = dpkg.listed(package), dpkg.diversions(package)
    folders = _folders(names)
    for name in names:
        path = diverted.get(name, name)
        if name in folders or name in package.conffiles:
            path = os.path.realpath(path)
        member = "./" if name == "/." else f".{name}"
        if not os.path.lexists(path):  # a stand-in keeps the name in dpkg's list
            entry = tarfile.TarInfo(member)
            entry.type, entry.mode = (tarfile.DIRTYPE, 0o755) if name in folders else (tarfile.REGTYPE, 0)
            tar.addfile(entry)
            continue
        entry = tar.gettarinfo(path, member)
        entry.uname = entry.gname = ""
        with open(path, "rb") if entry.isreg() else contextlib.nullcontext() as content:
            tar.addfile(entry, content)
