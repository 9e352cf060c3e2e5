"""Runs `scripts/` on node1 and node2. `python -m tests.hosts.launch.training` rewrites the docs' table."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HOSTS = ("node1", "node2")
RESULTS = Path(__file__).with_name("results.json")
PAGE = Path(__file__).parents[3] / "docs/jobs.md"
_HEAD = "| Library | Under `mpiexec` | Under `torchrun` |\n|---|---|---|\n"
_LIMIT = "cd /tmp; timeout -k 5 400"


def send_scripts(fleet):
    for host in HOSTS:
        for script in Path(__file__).with_name("scripts").glob("*.py"):
            fleet.root(host, f"cat > /tmp/{script.name}", stdin=script.read_bytes())


def mpiexec(fleet, command, each_host):
    return fleet.ssh(
        "node1", f"{_LIMIT} mpiexec -f /opt/rankzero/hostfile -ppn {each_host} -n {2 * each_host} {command}"
    )


def under_mpiexec(fleet, script, each_host=2):
    """Returns the backend."""
    return trained_together([mpiexec(fleet, f"python {script}", each_host)], each_host)


def under_torchrun(fleet, script, each_host=2):
    torchrun = f"{_LIMIT} torchrun --nnodes=2 --nproc_per_node={each_host} --master_addr=node1"
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda host: fleet.ssh(host, f"{torchrun} --node_rank={HOSTS.index(host)} {script}"), HOSTS)
        return trained_together(list(runs), each_host)


def trained_together(runs, each_host):
    output = "".join(done.stdout + done.stderr for done in runs)
    assert [done.returncode for done in runs] == [0] * len(runs), output
    ranks, sizes, hosts, backends, weights = zip(*sorted(re.findall(r"TRAINED (\d) (\d) (\S+) (\S+) (\w+)", output)))
    assert ranks == tuple(map(str, range(2 * each_host))), output
    assert set(sizes) == {str(2 * each_host)}, output
    assert hosts == ("box-1",) * each_host + ("box-2",) * each_host, output
    assert len(set(weights)) == 1, output
    return backends[0]


def record(library, **result):
    RESULTS.write_text(json.dumps({**json.loads(RESULTS.read_text()), library: result}, indent=1) + "\n")


def page():
    """With the table as the results have it."""
    rows = []
    for library, result in json.loads(RESULTS.read_text()).items():
        cells = [f"Trains, on `{result[name]}`" if result[name] else "Needs MPI" for name in ("mpiexec", "torchrun")]
        rows.append(f"| {library} {result['version']} | {' | '.join(cells)} |\n")
    above, head, below = PAGE.read_text().partition(_HEAD)
    assert head, f"{PAGE} has lost its table"
    return above + head + "".join(rows) + re.sub(r"\A(\|.*\n)*", "", below)


if __name__ == "__main__":
    PAGE.write_text(page())
