"""The programs that the proof runs on every host."""

from __future__ import annotations

import shutil

from ..workshop import Workshop


def build(shop: Workshop) -> None:
    source = shop.unpack()
    reporter = [str(source / "report.c"), str(source / "traffic.c"), "-ldl"]
    shop.run("gcc", "-O2", "-shared", "-fPIC", *reporter, "-o", shop.stage / "report.so")
    for name in ("allreduce", "pairs"):
        shop.run("mpicc", "-O2", source / f"{name}.c", *reporter, "-o", shop.stage / name)
        shop.check_mpi(shop.stage / name)
    shutil.copy(source / "ranks.py", shop.stage)
