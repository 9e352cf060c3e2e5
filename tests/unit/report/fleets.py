"""Run logs with generated figures, as a fleet of any size would leave them."""

import itertools
import random

from plugins.module_utils._proof import pairs
from plugins.plugin_utils._report import of_run
from plugins.plugin_utils._settings import resolution

HOSTILE = """</td><script>document.title='ran'</script><img src=x onerror="document.title='ran'">{{ 7*7 }}&amp;"""
VERSIONS = {"horovod": "0.28.1", "mpich": "5.0.2", "protobuf": "3.21.12", "python": "3.11", "pytorch": "2.13.0"}


def receipt(generation="4cec0d92fb03", **versions):
    return {
        "user": "ann",
        "hosts": ["node1"],
        "settings": resolution.for_site({}),
        "generation": f"/opt/rankzero/generations/{generation}",
        "folders": {"python": ""},
        "versions": {**VERSIONS, **versions},
        "mpi": {"family": "mpich"},
        "is_trial": False,
    }


def report(size, text="dpkg: openmpi-bin, libopenmpi-dev", fails=False):
    """The last host is of a platform with another Python. From three hosts on, the second is slow."""
    chance, names = random.Random(size), [f"node{number}" for number in range(1, size + 1)]
    entries, clock = [], itertools.count(1_798_000_000, 30)

    def step(name, hosts, seconds, notes=lambda host: {}, refusal=None):
        began = next(clock)
        for host in hosts:
            times = {"began": began, "ended": began + seconds * chance.uniform(0.6, 1)}
            entries.append({"host": host, "step": name, "notes": notes(host), "refusal": refusal, **times})

    def line(one, other):
        factor = chance.uniform(1, 1.8) * (6 if 1 in (one, other) and size > 2 else 1)
        return f"PAIR {one} {other} {20e-6 * factor} {1.1e9 / factor}"

    measured = pairs.parse(
        "\n".join(itertools.starmap(line, itertools.combinations(range(size), 2))), dict(enumerate(names))
    )
    proof = {"title": "C allreduce", "facts": [f"{size} ranks on {size} hosts"], "devices": "on CPUs", "library": "MPI"}
    outcome = {"proofs": [{**proof, "transport": "TCP (eth0)", "bytes_per_second": 4e8}], "pairs": measured}
    other = receipt("91b7e0a3c5d2", python="3.13")
    step("Inspect the host", names, 4)
    step(
        "Build horovod",
        names[:1],
        28,
        lambda __: {"build": {"name": "horovod", "cpu_seconds": 35, "hits": 29, "misses": 1}},
    )
    step("Purge and activate", names, 9, lambda __: {"purged": [text]})
    step("Check the stack", names, 3, lambda host: {"receipt": other if host == names[-1] else receipt()})
    step(
        "Prove the cluster",
        names[:1],
        12,
        lambda __: {"proof": {**outcome, "busy": {}, "unused_gpus": False, "unused_fabrics": [], "left_for_site": []}},
    )
    if fails:
        step("Compare", names[:1], 1, refusal={"host": names[-1], "problem": text, "cause": text, "remedy": text})
    return of_run.assemble("site", entries, names, [])
