"""MPICH, PyTorch and Horovod on four polluted hosts, beside the playbooks in this folder."""

from __future__ import annotations

import json
import re
import shutil
import statistics
import tarfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.fleet.runs import SITE, Run, compile_seconds, play, row
from lab import engine, images
from lab.fleet import Fleet

HOSTS = 4
_BY_HAND, _BARE = (Path(__file__).with_name(name) for name in ("by_hand.yml", "bare_copy.yml"))


def measure(store: Path, repeats: int) -> None:
    for name in ("sources", "wheels", "locks"):  # downloads are no part of it
        if (earlier := engine.STATE / "store" / name).exists():
            shutil.copytree(earlier, store / name, copy_function=lambda file, link: Path(link).hardlink_to(file))
    chosen = {"rankzero_store": str(store), "rankzero_components": ["horovod"]}
    ours, theirs, new = (Fleet(f"bench-{name}") for name in ("site", "by-hand", "new"))
    try:
        ours.up([images.polluted()] * HOSTS, variables=chosen)
        cold = play(ours, SITE)
        wheels = json.loads(ours.root("node1", "cat /opt/rankzero/receipt.json"))["lock"]["wheels"]
        (store / "plain").mkdir()
        for file in (*store.glob("sources/*-horovod-0.28.1.tar.gz"), *store.glob("sources/*-mpich-*.whl")):
            (store / "plain" / re.sub(r"^\w{12}-", "", file.name)).hardlink_to(file)
        pinned = [f"{each['name']}=={each['version']}" for each in wheels]
        theirs.up([images.polluted()] * HOSTS, ["--volume", f"{store}:/mnt/store:ro"], {"pinned": pinned})
        row("Case", "site", "Baseline", "Ratio")
        row(*["---"] * 4)
        _cold(cold, play(theirs, _BY_HAND), theirs)
        _unchanged(lambda *more: play(ours, SITE, *more), lambda *more: play(theirs, _BY_HAND, *more), repeats)
        theirs.down()
        with tarfile.open(store / "bundle.tar", "w") as tar:
            for file in (*store.glob("artifacts/*.tar.gz"), *(store / "wheels" / each["file"] for each in wheels)):
                tar.add(file, file.name)
        added = play(new.up([images.base()], variables=chosen), SITE)
        bare = play(new.up([images.base()]), _BARE, bundle=store / "bundle.tar")
        _times(f"A new host, store warm ({len(added.report['builds'])} builds)", added.seconds, bare.seconds)
        rebuilt = play(
            ours, SITE, "--limit=node1", rankzero_prefix="/opt/elsewhere", rankzero_components="horovod,toolchain"
        )
        hits, misses = (sum(build[name] for build in rebuilt.report["builds"]) for name in ("hits", "misses"))
        title = f"A rebuild under a new prefix, compile CPU ({hits} of {hits + misses} files from ccache)"
        _times(title, compile_seconds(rebuilt), compile_seconds(cold))
        print(
            "\nSteps on the new host:",
            *(f"{each['name']}: {each['seconds']}" for each in added.report["steps"]),
            sep="\n",
        )
    finally:
        for fleet in (ours, theirs, new):
            fleet.down()


def _cold(ours: Run, theirs: Run, fleet: Fleet) -> None:
    noted = (fleet.root(f"node{number + 1}", "cat /var/tmp/cpu-seconds") for number in range(HOSTS))
    built = ", ".join(build["name"] for build in ours.report["builds"])
    seconds = sum(float(part) for text in noted for part in text.split())
    _times(f"Cold fleet of {HOSTS}, compile CPU (built: {built})", compile_seconds(ours), seconds)
    _times(f"Cold fleet of {HOSTS}, wall", ours.seconds, theirs.seconds)


def _unchanged(ours: Callable[..., Run], theirs: Callable[..., Run], repeats: int) -> None:
    counts = [run("-vvv").output.count("Using module file") / HOSTS for run in (ours, theirs)]
    row(
        "Nothing to change, module executions per host",
        *(f"{count:g}" for count in counts),
        f"{counts[0] / counts[1]:.2f}",
    )
    pairs = [(ours().seconds, theirs().seconds) for __ in range(repeats)]
    _times("Nothing to change, wall", *map(statistics.median, zip(*pairs)))


def _times(title: str, ours: float, theirs: float) -> None:
    row(title, f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}")
