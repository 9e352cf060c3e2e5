"""The programs that the proof runs on every host."""

from __future__ import annotations

import shutil

from ..workshop import Workshop


def build(shop: Workshop) -> None:
    source, allreduce = shop.unpack(), shop.stage / "allreduce"
    reporter = [f'-DMEMBER_FILE="{shop.package.prefix}/member"', str(source / "report.c"), "-ldl"]
    shop.run("gcc", "-O2", "-shared", "-fPIC", *reporter, "-o", shop.stage / "report.so")
    shop.run("mpicc", "-O2", source / "allreduce.c", *reporter, "-o", allreduce)
    shop.check_mpi(allreduce)
    shutil.copy(source / "ranks.py", shop.stage)
