"""Answers that a log suggests but does not support. The logs are stand-ins, in the tools' own formats."""

import pytest

from plugins.module_utils._logs.diagnosis import diagnose_text

BANNER = "=" * 83 + "\n=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n"
BY_HYDRA = f"{BANNER}=   PID 25 RUNNING AT node1\n=   EXIT CODE: 9\n"
BY_INTEL = f"{BANNER}=   RANK 0 PID 25 RUNNING AT node1\n=   KILLED BY SIGNAL: 9 (Killed)\n"
BY_OPEN_MPI = "mpirun noticed that process rank 1 with PID 0 on node node1 exited on signal 9 (Killed).\n"
BY_SRUN = "srun: error: node1: task 1: Killed\n"
TIMEOUT = "[rank0]:[E101 ProcessGroupNCCL.cpp:6] [Rank 0] Watchdog caught collective operation timeout: \n"
LOST = "[rank2]: RuntimeError: [gloo/transport/tcp/pair.cc:5] Connection closed by peer [192.0.2.1]:7\n"
AGENT = "E0101 torch/distributed/elastic/multiprocessing/api.py:8] failed (exitcode: 1) local_rank: 2 (pid: 7)\n"
STEPS = "step 1 of many, and all is well\n" * 400


def root_cause(host, rank, status):
    return (
        f"ChildFailedError: \nRoot Cause (first observed failure):\n[0]:\n  time : 1\n  host : {host}\n"
        f"  rank : {rank} (local_rank: 0)\n  exitcode : {status} (pid: 7{rank})\n"
    )


@pytest.mark.parametrize("report", [BY_HYDRA, BY_INTEL], ids=["hydra", "intel"])
@pytest.mark.parametrize(
    "error",
    [
        "Fatal error in MPI_Init: Other MPI error, error stack:",
        "node2:7:7 [0] init.cc:1 NCCL WARN Invalid rank requested : 7/4",
        "forrtl: severe (29): file not found, unit 10",
        "Fortran runtime error: End of file",
        "Assertion failed in file ch4_init.c at line 9: size > 0",
        "[node2:7    :0:7] Caught signal 8 (Floating point exception: integer divide by zero)",
        "double free or corruption (out)",
        "free(): invalid pointer",
        "ERROR STOP 1",
        "mesh.dat: No such file or directory",
        "=   KILLED BY SIGNAL: 6 (Aborted)",
    ],
    ids=lambda text: text[:20],
)
def test_hydra_kills_the_others_after_any_failure(error, report):
    for log in (f"{error}\n{report}", f"{report}{error}\n", f"{error}\n{STEPS}{report}"):
        found = diagnose_text(log)
        assert found.cause == "undetermined"
        assert found.evidence.startswith(error)
        assert found.host != "node1"


@pytest.mark.parametrize(
    "log",
    [
        "rank 3 in job 5  node1_7   caused collective abort of all ranks\n  exit status of rank 3: killed by signal 9",
        "MPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD\n" + BY_OPEN_MPI,
        "slurmstepd: error: *** JOB 7 ON node1 CANCELLED AT 2025-01-01T00:00:00 DUE TO PREEMPTION ***\n" + BY_OPEN_MPI,
        f"node2:7:7 [0] init.cc:1 NCCL WARN Invalid rank requested : 7/4\n{STEPS}{BY_SRUN}",
        "[mpiexec@node1] Sending Ctrl-C to processes as requested\n" + BY_HYDRA,
        "slurmstepd: error: Exceeded step memory limit at some point.\nKeyError: 'loss'",
        LOST + TIMEOUT,
        "Assertion failed in file i_shm.c at line 1: cma_read_nbytes == size",
        "bash: line 1: module: command not found\nmpirun detected that one or more processes exited",
        "python: command not found\nmpirun -n 2 python3 a.py\nKeyError: 'loss'",
        "bind: Address already in use\nchannel_setup_fwd_listener_tcpip: cannot listen to port: 8888\nKeyError: 'loss'",
        'The MCA parameter "plm_rsh_agent" was set to a path\nthat could not be found:\n\n  plm_rsh_agent: qrsh',
        "[W socket.cpp:4] [c10d] The server socket has failed to bind (errno: 98 - Address already in use).\n" + AGENT,
        "nid001234:7:7 [0] NCCL WARN NET/OFI Unable to register memory (type = 2) for device 0. RC: -14",
        "a.cc:1:2: error: 'CUDA_ERROR_SYSTEM_NOT_READY' was not declared in this scope",
        "NVSwitch driver failed with [NV_WARN_NOTHING_TO_DO]\nsystemd[1]: Failed to start NVIDIA fabric manager",
    ],
    ids=lambda text: text[:30],
)
def test_no_cause_is_named(log):
    assert diagnose_text(log).cause == "undetermined"


def test_torchruns_complaint_about_its_error_file_is_not_the_error():
    complaint = "ERROR:torch.distributed.elastic.multiprocessing.errors.error_handler:no error file defined for parent"
    assert diagnose_text(AGENT + complaint).line is None


def test_the_error_of_a_lost_rank_counts_though_others_timed_out_before_it():
    found = diagnose_text(f"{LOST}{TIMEOUT}[rank1]: OSError: [Errno 28] No space left on device\n")
    assert (found.cause, found.rank) == ("disk-full", 1)


@pytest.mark.parametrize(
    ("log", "rank", "host"),
    [
        (f"{AGENT}srun: error: node2: task 1: Exited with exit code 1\n", None, "node2"),
        (f"1: KeyError: 'loss'\n{AGENT}srun: Job step aborted\n", None, None),
        ("KeyError: 'loss'\nsrun: error: node2: tasks 4-7: Exited with exit code 1\n", None, "node2"),
        ("KeyError: 'loss'\nsrun: error: node1: task 0: Terminated\n", None, None),
        ("KeyError: 'loss'\n" + BY_OPEN_MPI, None, None),
        ("KeyError: 'loss'\n" + BY_SRUN, None, None),
        (root_cause("node1", 0, 1) + root_cause("node2", 8, 1), None, None),
        (root_cause("node1", 0, -15), None, None),
        ("[rank3]: DistStoreError: Timed out after 601 seconds waiting for clients. 3/4 clients joined.", None, None),
        ("[rank3]: DistBackendError: store->get('0') got error: Connection reset by peer", None, None),
        ("[3] init.cc:1 NCCL WARN Invalid rank requested : 7/4", None, None),
        ("3: Test command: srun -n 2 ./job\n3: KeyError: 'loss'", None, None),
        ("[3 node2] Traceback (most recent call last):\n[3 node2]   File 'a.py'\n[3 node2] Abort\n", 3, "node2"),
        ("[3 alpha] KeyError: 'loss'", 3, "alpha"),
        ("mpirun -n 2 ./job\n[12 ms] KeyError: 'loss'", None, None),
        ("mpirun -n 2 ./job\n[12 sec] KeyError: 'loss'", None, None),
        ("mpirun -n 2 ./job\n[100 steps] loss 0.3\nKeyError: 'loss'", None, None),
        ("gpu-b: [rank18]: KeyError: 'loss'", 18, "gpu-b"),
        (
            "mpirun was unable to find the specified executable file.  This error was first reported for process\n"
            "rank 4; it may have occurred for other processes as well.\n\nNode:       node2\nExecutable: job",
            4,
            "node2",
        ),
        ("[1.5] [node2:7:0] a.c:5 UCC  ERROR lib_init failed\nMPI_ABORT was invoked on rank 2 in", 2, "node2"),
        ("mpirun -n 2 ./job\n[1]    4727 Segmentation fault  ./job", None, None),
        ("Abort(1) on node 11: Fatal error in internal_Init: Other MPI error", 11, None),
        (
            "MPICH ERROR [Rank 12] [job id 4.0] [Thu Aug 14 08:27:11 2025] [node2] - Abort(1) (rank 12 in comm 0): "
            "Fatal error in PMPI_Allreduce: Other MPI error",
            12,
            "node2",
        ),
        ("nid001234: rank 5 died from signal 9\n", 5, "nid001234"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_only_a_rank_that_failed_by_itself_is_named(log, rank, host):
    found = diagnose_text(log)
    assert (found.rank, found.host) == (rank, host)


@pytest.mark.parametrize(
    ("log", "fits", "does_not"),
    [
        ("ValueError: Requested more processes (4) than there are available slots (2)", "horovodrun", "oversubscribe"),
        ("The InfiniBand retry count between two MPI processes has been exceeded.", "btl_openib", "NCCL"),
        ("[node1:7] PMIX ERROR: UNPACK-PAST-END in file a.c\nsrun: Job step aborted", "--mpi=list", "ssh"),
        ("dcp_recv(165): Internal MPI error!  Cannot read from remote process", "I_MPI_SHM_LMT", "OMPI"),
        (AGENT.replace("exitcode: 1", "exitcode: -7"), "/dev/shm", "mpiexec"),
        ("[launch.py:3:sigkill_handler] ['python'] exits with return code = -7", "/dev/shm", "mpiexec"),
        (BY_HYDRA, "another rank", "mpirun"),
    ],
    ids=lambda text: text[:20],
)
def test_the_remedy_fits_the_launcher(log, fits, does_not):
    remedy = diagnose_text(log).remedy
    assert fits in remedy
    assert does_not not in remedy


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        ("DistNetworkError: The server socket has failed to bind to [::]:443 (errno: 13 - Permission denied).", "1024"),
        ("node1:7:7 [0] misc/socket.cc:4 NCCL WARN Call to bind failed : Permission denied", "1024"),
        ("zmq.error.ZMQError: Permission denied (addr='tcp://*:80')", "1024"),
        ("RuntimeError: [gloo/transport/tcp/pair.cc:7] connect [192.0.2.1]:7: Permission denied", "firewall"),
        ("node1:7:7 [0] NCCL WARN socketStartConnect: Connect to 192.0.2.1<7> failed : Permission denied", "firewall"),
        ("[1.5] [node1:7:0] sock.c:5 UCX  ERROR sendto(fd=9) failed: Permission denied", "firewall"),
        ("listen: Permission denied", "1024"),
        ("    server.bind(('', 80))\nPermissionError: [Errno 13] Permission denied", "no path"),
        ("    lock = _multiprocessing.SemLock(\nPermissionError: [Errno 13] Permission denied\nDone.", "no path"),
        ("[1.5] [node1:7:0] mm_sysv.c:5 UCX  ERROR shmat(shmid=9) failed: Permission denied", "no path"),
        ("node1:7:7 [0] NCCL WARN Call to ibv_create_qp failed with error Permission denied", "no path"),
    ],
    ids=lambda text: text[-45:],
)
def test_a_refusal_that_is_not_of_a_file_is_not_blamed_on_a_path(log, advice):
    found = diagnose_text(log)
    assert found.cause == "undetermined"
    assert "Permission denied" in found.evidence
    assert advice in found.remedy


@pytest.mark.parametrize(
    "log",
    [
        "PermissionError: [Errno 13] Permission denied: 'socket'",
        "ERROR: could not connect the cache: [Errno 13] Permission denied: 'cache'",
        "ERROR: cannot bind /run/job/store.sock: Permission denied",
        "ERROR: cannot open /opt/bind: Permission denied",
        "mkdir: cannot create directory 'socket': Permission denied",
        "socket.c:1:2: fatal error: bind.h: Permission denied",
    ],
    ids=lambda text: text[:40],
)
def test_a_refused_file_is_named_whatever_it_is_called(log):
    assert diagnose_text(log).cause == "permission-denied"


@pytest.mark.parametrize(
    "log",
    [
        "[node1][[7,1],3][tcp.c:7:connect] bind on local address (192.0.2.1:0) failed: Address already in use (98)",
        "[node1][[7,1],3][tcp.c:7:connect] bind on local address (192.0.2.1:0) failed\n: Address already in use (98)",
        "[1.5] [node1:7:0] sock.c:5 UCX  ERROR bind(fd=9 addr=0.0.0.0:0) failed: Address already in use",
        "RuntimeError: The server socket has failed to listen on any address. The server socket has failed to bind to "
        "[::]:0 (errno: 98 - Address already in use).",
        "DistNetworkError: The server socket has failed to listen on any address. port: 0, name: EADDRINUSE,",
        "OSError: [Errno 98] error while attempting to bind on address ('192.0.2.1', 0): address already in use",
    ],
    ids=lambda text: text[-45:],
)
def test_no_process_holds_port_zero(log):
    found = diagnose_text(log)
    assert found.cause == "undetermined"
    assert "ip_local_port_range" in found.remedy
    chosen = log.replace(":0)", ":8000)").replace(":0 (", ":8000 (").replace(" 0,", " 8000,").replace(" 0)", " 8000)")
    assert diagnose_text(chosen).cause == "port-in-use"


@pytest.mark.parametrize(
    ("function", "reason"),
    [("hostlist_fn", "too many hosts listed"), ("HYDU_set_int", "duplicate setting: ppn")],
)
def test_hydras_reason_for_refusing_its_arguments_is_the_error(function, reason):
    found = diagnose_text(
        f"[mpiexec@node1] {function} (options.c:3): {reason}\n"
        "[mpiexec@node1] match_arg (args.c:1): match handler returned error\n"
        "[mpiexec@node1] HYDU_parse_array (args.c:2): argument matching returned error\n"
    )
    assert (found.cause, found.line) == ("undetermined", 1)
    assert reason in found.evidence
    assert "command line" in found.remedy


def test_hydra_is_not_said_to_give_no_reason():
    remedy = diagnose_text("[mpiexec@node1] HYDU_getcwd (args.c:1): allocated space is too small for path").remedy
    assert "its first line" in remedy


def test_a_ranks_last_words_are_not_put_down_to_a_launcher():
    found = diagnose_text("[rank1]:[E101 ProcessGroupNCCL.cpp:6] Some NCCL operations have failed or timed out.")
    assert found.remedy.startswith("A rank ended")


@pytest.mark.parametrize("host", ["node2 (box-2)", "box-2"])
@pytest.mark.parametrize(
    ("before", "ending", "cause"),
    [
        ("", "cannot start ./train: No such file or directory", "remote-program-missing"),
        ("", "cannot start ./train: Permission denied", "remote-program-missing"),
        ("", "cannot start 4: No such file or directory", "undetermined"),
        ("", "cannot work in /data: No such file or directory", "remote-program-missing"),
        (LOST, "was killed by signal 9", "rank-killed"),
        (LOST, "was killed by signal 11", "undetermined"),
        (LOST, "ended with status 1", "undetermined"),
        ("OSError: [Errno 28] No space left on device\n", "ended with status 1", "disk-full"),
    ],
)
def test_the_stacks_own_mpiexec_names_the_rank(host, before, ending, cause):
    found = diagnose_text(f"{before}mpiexec: Rank 3 on {host} {ending}.\n{BY_HYDRA}")
    assert (found.cause, found.rank, found.host, found.kind) == (cause, 3, "box-2", "job")
