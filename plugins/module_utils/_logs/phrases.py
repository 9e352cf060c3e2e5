"""Pieces of patterns that several tables need."""

from __future__ import annotations

ABSENT = r"': (?:(?:[Cc]ommand )?not found|No such file or directory)"
NO_FILE = r"'(?:: No such file| file not found)"
FRAMEWORK = r"(?i:tensorflow|pytorch|mxnet)"
# The shell's status for a command that does not exist: the caller needed it.
EXIT_127 = r"127\b(?:(?<=Error\s127)|(?<=status\s127)|(?<=code\s127)|(?<=code:\s127))"
# Some more of the same line.
THEN = r"[^\r\n]{0,300}?"
# A message that usually means "missing" or "full" may end in one of these instead.
OTHER_REASON = (
    r"(?:Permission denied|Operation not permitted|Too many open files|Stale (?:NFS )?file handle|Input/output error"
    r"|Read-only file system|Transport endpoint is not connected)"
)
NO_LIBRARY = rf"[\w.-]*: cannot open shared object file(?!: {OTHER_REASON})"

# How the stack's own mpiexec begins to speak of a rank.
OUR_RANK = r"mpiexec: Rank \d+ on \S+ (?:\(\S+ )?"
# How rankzero.stack.run labels a rank's line: [3 node2]. Loggers put the time in the same shape: [12 ms].
_UNIT_OF_TIME = r"(?:[num]?s|m?secs?|seconds?|mins?|minutes?|h)"
OUR_LABEL = rf"\[\d{{1,7}}\s(?!{_UNIT_OF_TIME}\])[A-Za-z0-9][\w.-]{{0,199}}\]\s"
SLURM = r"\bsrun\b|slurmstepd"
# What launchers and ranks print. A build of MPI, NCCL or PyTorch has the same names, but not in these places.
A_JOB = (
    r"mpi(?:run|exec) (?:-n|--?host|--?mca|noticed|detected|has|was|ended)|prterun|horovodrun|torchrun(?![\w-])"
    r"|srun[:\s]|slurm(?:stepd|_script)|mpiexec(?:@| at |: Rank)|proxy:\d|BAD TERMINATION|RTE (?:was|has|does)"
    rf"|RTE_ERROR_LOG:|\n{OUR_LABEL}"
    r"|NCCL (?:INFO|WARN|[Ee]rror)|UCX (?:ERROR|WARN)|\[c10d\]|distributed[./]elastic[./]\S{1,60}[:\]]"
    r"|\]<std(?:out|err)>:|\[[Rr]ank\s?\d+\]|Fatal error in \w+: |An error occurred in MPI_"
    r"|Horovod detected that|Process received signal|:\d+\] Signal: |selected pml|mpispawn_\d|:\d+:\d+:\d+\] \w+\.c:\d"
    r"|MPI_(?:Init\w{0,7}:|INIT|ABORT|Abort\(MPI_COMM_WORLD,\s\d+\) -)"
)
A_BUILD = (
    r"Building (?:wheel|C|CXX|CUDA) |building '[\w.]+' extension|CMake (?:Error|Warning)|-- Configuring"
    r"|running build|ninja: build stopped|collect2: |compilation terminated|subprocess-exited-with-error"
    r"|Failed (?:building|to build)|checking (?:for|whether) "
)
