import pytest

from plugins.module_utils.errors import Refusal
from plugins.module_utils.proof import judge

MPI = "/opt/rankzero/pkgs/mpich-1/lib/libmpi.so.12"
GOOD = "sum=3 weights=abc error=1e-8 kept=1,2"


def line(rank, member, size=2, results=GOOD, libraries=(MPI,)):
    return "\t".join(["\nRANK", str(rank), str(size), member, results, *libraries]) + "\n"


def verdict(second):
    ranks = judge.parse(f"a warning{line(0, 'a')}{second}")
    return judge.judge("Proof", ranks, {"a": 1, "b": 1}, {"a": MPI, "b": MPI})


def test_a_good_run():
    assert verdict(line(1, "b")).startswith("Proof: 2 ranks on 2 hosts, sum 3, weights abc on every rank")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("", "b: Proof did not run there"),
        (line(1, "a"), "a: Proof did not run there"),
        (line(0, "b"), "wrong ranks"),
        (line(0, "b", size=1, results="sum=1"), "b: .*launcher and library are of different MPIs"),
        (line(1, "b", results=GOOD.replace("sum=3", "sum=4")), "b: .*sum is 4, not 3"),
        (line(1, "b", results=GOOD.replace("abc", "abd")), "b: .*weights differ"),
        (line(1, "b", results=GOOD.replace("1e-8", "0.2")), "b: .*away from training in one process"),
        (line(1, "b", results=GOOD.replace("1e-8", "nan")), "b: .*away from training in one process"),
        (line(1, "b", results=GOOD.replace("1,2", "0,1,2")), "b: .*nms kept"),
        (line(1, "b", libraries=[MPI, "/usr/lib/libmpi.so.40"]), "b: .*and /usr/lib/libmpi.so.40"),
        (line(1, "b", libraries=["/usr/lib/libmpi.so.12"]), "b: .*mapped /usr/lib/libmpi.so.12"),
        (line(1, "b", libraries=[]), "b: .*no MPI library"),
    ],
)
def test_a_bad_run(second, message):
    with pytest.raises(Refusal, match=f"(?s){message}"):
        verdict(second)
