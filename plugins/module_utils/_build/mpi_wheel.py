"""Lays an MPI's wheel out as an ordinary installation."""

from __future__ import annotations

import shutil
import zipfile

from .context import BuildContext, link

_PKG_CONFIG = """\
prefix={path}

Name: {name}
Description: {title}
Version: {version}
Cflags: -I${{prefix}}/include
Libs: -L${{prefix}}/lib -Wl,--disable-new-dtags,-rpath,${{prefix}}/lib -lmpi
"""


def unpack(context: BuildContext, soname: str, pkg_config_name: str, title: str) -> None:
    with zipfile.ZipFile(context.source) as wheel:
        wheel.extractall(context.work / "wheel")
    shutil.copytree(next(context.work.glob("wheel/*.data/data")), context.stage, dirs_exist_ok=True)
    shutil.copytree(next(context.work.glob("wheel/*.dist-info/licenses")), context.stage / "share/licenses")
    for program in (context.stage / "bin").iterdir():
        program.chmod(0o755)
    # Wheels hold no links, so this is a linker script, which dlopen cannot read.
    link(context.stage / "lib/libmpi.so", soname)
    package = context.package
    description = _PKG_CONFIG.format(path=package.path, name=pkg_config_name, title=title, version=package.version)
    (context.stage / "lib/pkgconfig").mkdir()
    (context.stage / f"lib/pkgconfig/{pkg_config_name}.pc").write_text(description)
