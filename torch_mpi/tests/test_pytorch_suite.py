"""PyTorch's own tests of a backend, which its wheel ships, through ranks/pytorch_suite.py."""

import json
from collections import Counter
from importlib.metadata import version

import launch
import pytest

QUICK = r"^test_(?!.*(_group|_min|_max|_product))(all_|reduce_|broadcast|gather|scatter|send_recv|sparse|batch_)"

pytestmark = pytest.mark.skipif(not version("torch").startswith("2.13."), reason="the counts are those of 2.13")


def passed(ranks, pattern, folder):
    """How many passed on every rank, of those meant for each backend. None may fail."""
    done = launch.python(launch.RANKS / "pytorch_suite.py", folder, pattern, ranks=ranks, limit=900)
    assert (done.returncode, done.stdout.count("reached its end")) == (0, ranks), done.stdout
    counts = []
    for rank in range(ranks):
        tests = json.loads((folder / f"rank{rank}.json").read_text())
        for name, test in tests.items():
            assert test["outcome"].startswith(("passed", "skipped")), f"{name} on rank {rank}:\n{test['outcome']}"
        counts.append(Counter(test["meant for"] for test in tests.values() if test["outcome"] == "passed"))
    return min(counts, key=Counter.total)


def test_one_of_each_kind(tmp_path):
    assert passed(3, QUICK, tmp_path) == {"mpi": 29, "gloo": 10}


@pytest.mark.long
def test_all_but_those_of_monitored_barrier_which_pytorch_refuses_for_mpi(tmp_path):
    assert passed(3, "^(?!.*monitored_barrier)", tmp_path) == {"mpi": 91, "gloo": 28}


@pytest.mark.long
def test_those_that_need_four_ranks(tmp_path):
    assert passed(4, "^test_(gather_object|new_subgroups)", tmp_path) == {"gloo": 3}
