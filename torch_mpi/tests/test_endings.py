"""Sharing MPI with other libraries, and how jobs end. "horovod" is the stand-in in ranks/ending.py."""

import launch
import pytest


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def job(starts, ending, folder):
    done = launch.python(launch.RANKS / "ending.py", starts, ending, folder, ranks=2, limit=60)
    assert done.returncode not in launch.HUNG, done.stdout
    return done


@pytest.mark.parametrize(
    "starts",
    [
        "torch,mpi4py,horovod",
        "mpi4py,torch,horovod",
        "horovod,mpi4py,torch",
        long("torch,horovod,mpi4py"),
        long("mpi4py,horovod,torch"),
        long("horovod,torch,mpi4py"),
    ],
)
def test_libraries_share_mpi_in_any_order(starts, tmp_path):
    done = job(starts, "one rank is late", tmp_path)
    assert (done.returncode, done.stdout.count("reached its end")) == (0, 2), done.stdout


def test_open_receives_blocked_threads_and_forked_children_do_not_spoil_the_end(tmp_path):
    done = job("torch", "things are left open", tmp_path)
    assert (done.returncode, done.stdout.count("reached its end")) == (0, 2), done.stdout


@pytest.mark.parametrize(
    ("starts", "ending", "status"),
    [
        ("torch", "sys.exit", 7),
        ("mpi4py,torch", "exception", 1),
        ("mpi4py,torch", "sys.exit", 7),
        long("torch", "exception", 1),
        long("torch,mpi4py", "raise SystemExit", 7),
        long("horovod,torch", "exception", 1),
        long("horovod,torch", "sys.exit", 7),
    ],
)
def test_a_failing_rank_ends_the_job(starts, ending, status, tmp_path):
    done = job(starts, ending, tmp_path)
    assert done.returncode == status, done.stdout
    assert f"rank 1 failed with status {status}; ending the job" in done.stdout
    assert ("ValueError: this rank is broken" in done.stdout) == (ending == "exception")


@pytest.mark.parametrize(("starts", "ending"), [("torch", "return"), long("mpi4py,torch", "raise SystemExit")])
def test_waiting_for_a_rank_that_has_left_raises(starts, ending, tmp_path):
    done = job(starts, ending, tmp_path)
    assert done.returncode != 0
    assert "mpi:barrier on rank 0 of 2: rank 1 has exited without taking part" in done.stdout


@pytest.mark.long
def test_a_call_after_another_library_has_finalised_raises(tmp_path):
    done = job("horovod,torch", "horovod shuts down first", tmp_path)
    assert done.returncode != 0
    assert "RuntimeError: MPI has been finalised" in done.stdout
