"""ending.py STARTS ENDING [FOLDER]: starts libraries in the given order, uses them all, and ends in the given way."""

import atexit
import ctypes
import importlib.util
import os
import sys
import threading
import time
import types
from pathlib import Path


def start_horovod_stand_in():
    """Does to MPI what Horovod 0.28.1 does, and nothing else.

    A background thread starts MPI if nobody has, and then finalises it as soon as any rank shuts down.
    """
    import torch  # noqa: F401  the library below needs it loaded

    mpi = ctypes.CDLL(str(Path(importlib.util.find_spec("torch_mpi").origin).with_name("libtorch_mpi.so")))
    started, shut_down, flag = threading.Event(), Path(sys.argv[3], "shut-down"), ctypes.c_int()

    def background():
        mpi.MPI_Initialized(ctypes.byref(flag))
        owner = not flag.value
        if owner:
            mpi.MPI_Init_thread(None, None, 3, ctypes.byref(flag))
        started.set()
        while not shut_down.exists():
            time.sleep(0.01)
        if owner:
            mpi.MPI_Finalize()

    thread = threading.Thread(target=background, daemon=True)
    thread.start()
    started.wait()
    sys.modules["horovod"] = types.SimpleNamespace(shutdown=lambda: (shut_down.touch(), thread.join()))
    atexit.register(sys.modules["horovod"].shutdown)


starts, ending = sys.argv[1].split(","), sys.argv[2]
for library in starts:
    if library == "mpi4py":
        from mpi4py import MPI
    elif library == "horovod":
        start_horovod_stand_in()
    else:
        import torch
        import torch.distributed as dist

        dist.init_process_group("mpi")

# pylint: disable-next=used-before-assignment  # every order starts torch
rank, size, total = dist.get_rank(), dist.get_world_size(), torch.ones(100_000)
work = dist.all_reduce(total, async_op=True)
if "mpi4py" in starts:
    assert (MPI.COMM_WORLD.rank, MPI.COMM_WORLD.allreduce(1)) == (rank, size)
work.wait()
assert total[0] == size == 2

if ending == "one rank is late":
    try:
        sys.exit(3)
    except SystemExit as caught:
        assert caught.code == 3
    time.sleep(1.5 * rank)
    dist.broadcast(total[:1], 0)
elif ending == "things are left open":
    threading.Thread(target=dist.recv, args=(torch.ones(1), 1 - rank), daemon=True).start()
    dist.irecv(torch.ones(1), 1 - rank, tag=1)
    if (child := os.fork()) == 0:
        sys.exit(5)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 5
elif ending == "horovod shuts down first":
    sys.modules["horovod"].shutdown()
    dist.barrier()
elif rank == 0:
    dist.barrier() if ending in ("return", "raise SystemExit") else time.sleep(600)
elif ending == "exception":
    raise ValueError("this rank is broken")
elif ending == "sys.exit":
    sys.exit(7)
elif ending == "raise SystemExit":
    raise SystemExit(7)
print(f"rank {rank} reached its end")
