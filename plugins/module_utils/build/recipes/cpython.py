"""CPython, for a host whose distribution has no version that fits."""

from __future__ import annotations

import shutil

from ..workshop import Workshop


def build(shop: Workshop) -> None:
    options = ["--without-ensurepip", "--without-static-libpython", "OPT=-DNDEBUG -O2 -fwrapv"]
    shop.configure_and_install(shop.unpack(), *options, installing=["TEST_MODULES=no"])
    for tests in shop.stage.glob("lib/python3*/test"):
        shutil.rmtree(tests)
    # A missing library draws only a note from CPython's build.
    shop.run(shop.stage / "bin/python3", "-c", "import bz2, ctypes, lzma, readline, sqlite3, ssl, zlib")
