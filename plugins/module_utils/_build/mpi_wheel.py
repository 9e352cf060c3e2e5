"""Lays an MPI's wheel out as an ordinary installation, which loads its own libraries whatever the environment says."""

from __future__ import annotations

import os
import shutil
import zipfile
from pathlib import Path

from .._system import elf
from .context import BuildContext, dynamic_files, link

_PKG_CONFIG = """\
prefix={path}

Name: {name}
Description: {title}
Version: {version}
Cflags: -I${{prefix}}/include
Libs: -L${{prefix}}/lib -Wl,--disable-new-dtags,-rpath,${{prefix}}/lib -lmpi
"""
# Each pair is of one length, so that nothing in a binary moves.
_LIBFABRIC, _OUR_LIBFABRIC = "libfabric.so.1", "libfabric.so.x"
_SYMBOL_VERSION, _OUR_SYMBOL_VERSION = "FABRIC_1.", "FABRIC_X."
_PROVIDER, _OUR_PROVIDER = "fi.so", "fx.so"


def unpack(context: BuildContext, soname: str, pkg_config_name: str, title: str) -> None:
    with zipfile.ZipFile(context.source) as wheel:
        wheel.extractall(context.work / "wheel")
    shutil.copytree(next(context.work.glob("wheel/*.data/data")), context.stage, dirs_exist_ok=True)
    shutil.copytree(next(context.work.glob("wheel/*.dist-info/licenses")), context.stage / "share/licenses")
    for program in (context.stage / "bin").iterdir():
        program.chmod(0o755)
    # Wheels hold no links, so this is a linker script, which dlopen cannot read.
    link(context.stage / "lib/libmpi.so", soname)
    _make_libfabric_private(context.stage)
    for file in dynamic_files(context.stage):
        _make_search_path_absolute(context, file)
    package = context.package
    description = _PKG_CONFIG.format(path=package.path, name=pkg_config_name, title=title, version=package.version)
    (context.stage / "lib/pkgconfig").mkdir()
    (context.stage / f"lib/pkgconfig/{pkg_config_name}.pc").write_text(description)


def _make_libfabric_private(stage: Path) -> None:
    """AWS's plugin for NCCL loads after the MPI, and would bind to this libfabric, which cannot use GPU memory.

    Another soname makes the loader open AWS's too. Other symbol versions keep the plugin's calls from landing here, and
    other names for the providers keep AWS's libfabric from taking ours for its own.
    """
    library = next(stage.glob(f"lib/*/{_LIBFABRIC}"))
    providers = sorted(library.parent.glob(f"libfabric/*{_PROVIDER}"))
    users = [file for file in dynamic_files(stage) if (read := elf.read(str(file))) and _LIBFABRIC in read.needed]
    for file in (library, *users):
        _replace(file, f"{_LIBFABRIC}\0", f"{_OUR_LIBFABRIC}\0")
        _replace(file, f"\0{_SYMBOL_VERSION}", f"\0{_OUR_SYMBOL_VERSION}")
    for file in (library, *providers):
        _replace(file, f"{_PROVIDER}\0", f"{_OUR_PROVIDER}\0")
    library.rename(library.with_name(_OUR_LIBFABRIC))
    for provider in providers:
        link(provider.with_name(provider.name.replace(_PROVIDER, _OUR_PROVIDER)), provider.name)


def _replace(file: Path, old: str, new: str) -> None:
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def _make_search_path_absolute(context: BuildContext, file: Path) -> None:
    """$ORIGIN would be the folder of a link. Each file keeps its own folders, in which it finds its plugins."""
    if search_path := context.output("patchelf", "--print-rpath", file).strip():
        origin = Path(context.package.path, file.parent.relative_to(context.stage))
        folders = search_path.replace("$ORIGIN", str(origin)).split(":")
        context.set_rpath(file, *map(os.path.normpath, folders))
