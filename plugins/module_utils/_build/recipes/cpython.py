"""CPython, for a host whose distribution has no version that fits."""

from __future__ import annotations

import shutil

from ..context import BuildContext
from ..recipe import Recipe


def build(context: BuildContext) -> None:
    options = ["--without-ensurepip", "--without-static-libpython", "OPT=-DNDEBUG -O2 -fwrapv"]
    context.configure_and_install(context.unpack(), *options, installing=["TEST_MODULES=no"])
    for tests in context.stage.glob("lib/python3*/test"):
        shutil.rmtree(tests)
    # A missing library draws only a note from CPython's build.
    context.run(context.stage / "bin/python3", "-c", "import bz2, ctypes, lzma, readline, sqlite3, ssl, zlib")


RECIPES = {
    "cpython": Recipe(
        build, revision=1, build_megabytes=700, installed_megabytes=200, tools=("make",), runtime=("python-libraries",)
    ),
}
