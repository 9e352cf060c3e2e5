"""CPython, for a host whose distribution has no version that fits."""

from __future__ import annotations

import shutil

from ..workshop import Workshop


def build(shop: Workshop) -> None:
    source = shop.unpack()
    shop.step("configuring")
    options = [f"--prefix={shop.package.path}", "--without-ensurepip", "--without-static-libpython"]
    shop.run("./configure", *options, "OPT=-DNDEBUG -O2 -fwrapv", cwd=source)
    shop.step("compiling")
    shop.run("make", cwd=source)
    shop.run("make", "-j1", "install", f"DESTDIR={shop.destdir}", "TEST_MODULES=no", cwd=source)
    for tests in shop.stage.glob("lib/python3*/test"):
        shutil.rmtree(tests)
    # A missing library draws only a note from CPython's build.
    shop.run(shop.stage / "bin/python3", "-c", "import bz2, ctypes, lzma, readline, sqlite3, ssl, zlib")
