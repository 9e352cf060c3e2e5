"""The two ways to start something on the hosts of a proof: ssh with mpiexec, and Slurm."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .._base.errors import Refusal
from .._model.member import Member
from .._model.receipt import ReceiptToProve
from .._model.settings import Settings
from .._prefix import hostfiles, sessions
from .._system import commands
from .._system.slurm import Slurm

_SSH = ("ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=5")


class Cluster:
    slots: dict[str, int]  # of each host that takes part
    addresses: dict[str, str]

    def __init__(self, active: ReceiptToProve, mark: str) -> None:
        self.user: str = active["user"]
        self.mark = mark  # in the environment or the command line of whatever `launch` starts
        self.environment = {**commands.environment(self.user), **sessions.job_environment(active)}

    def on(self, host: str, command: Sequence[str]) -> list[str]:
        """The command line that runs `command` there, once."""
        raise NotImplementedError

    def launch(self, slots: Mapping[str, int], command: Sequence[str]) -> list[str]:
        """The command line that runs `command` as MPI ranks."""
        raise NotImplementedError

    def refusal(self, host: str, cause: str, origin: str = "") -> Refusal:
        """For a host on which `on` starts nothing, from here or from `origin`."""
        raise NotImplementedError

    def from_another(self, host: str, command: Sequence[str]) -> list[str]:
        """The command line with which another member runs `command` there. Empty if members never do."""
        return []


class _Ssh(Cluster):
    def __init__(self, active: ReceiptToProve, folder: Path, here: str, slots: Mapping[str, int]) -> None:
        super().__init__(active, folder.name)
        self._folder, self._here, self._family = folder, here, active["mpi"]["family"]
        self._members = {each["name"]: each for each in active["members"]}
        self.slots = dict(slots)
        self.addresses = {name: self._members[name]["address"] if len(slots) > 1 else "127.0.0.1" for name in slots}
        # Each launcher repeats these on the command lines of its remote daemons, which marks those.
        self._marks = [f"{part}_MCA_rankzero_mark={self.mark}" for part in ("OMPI", "PRTE")]
        if ssh := shutil.which(self.environment.get("HYDRA_LAUNCHER_EXEC", "ssh"), path=self.environment["PATH"]):
            (folder / "ssh").symlink_to(ssh)
            self._marks.append(f"HYDRA_LAUNCHER_EXEC={folder}/ssh")

    def on(self, host: str, command: Sequence[str]) -> list[str]:
        return list(command) if host == self._here else self.from_another(host, command)

    def from_another(self, host: str, command: Sequence[str]) -> list[str]:
        return [*_SSH, self._members[host]["contact"], shlex.join(command)]

    def launch(self, slots: Mapping[str, int], command: Sequence[str]) -> list[str]:
        hostfile = self._folder / "hostfile"
        members: list[Member] = [{**self._members[name], "slots": count} for name, count in slots.items()]
        hostfile.write_text(hostfiles.text(members, self._family))
        option = hostfiles.option(self._family)
        return ["env", *self._marks, "mpiexec", option, str(hostfile), "-n", str(sum(slots.values())), *command]

    def refusal(self, host: str, cause: str, origin: str = "") -> Refusal:
        member = self._members[host]
        return Refusal(
            f"{self.user} cannot reach this host from {origin or self._here} without a prompt.",
            cause,
            f"Check that it is up, and that {member['address']} on {member['interface']} is on the hosts' shared "
            "network; rankzero_interface chooses another. Then run rankzero.stack.site.",
            host,
        )


class _Allocation(Cluster):
    def __init__(self, active: ReceiptToProve, mark: str, slurm: Slurm, job: str) -> None:
        super().__init__(active, mark)
        self._srun, self._pmi = ["srun", f"--jobid={job}", "--overlap", *slurm.gpu_options], active["mpi"]["pmi"]
        self.slots = dict.fromkeys(slurm.nodes(job), slurm.slots)
        self.addresses = {name: name for name in self.slots}

    def on(self, host: str, command: Sequence[str]) -> list[str]:
        # Only ranks need the prolog. It lies in the prefix, and a node that lacks that would start nothing.
        return ["env", "--unset=SLURM_TASK_PROLOG", *self._srun, "--mpi=none", *self._on({host: 1}), *command]

    def launch(self, slots: Mapping[str, int], command: Sequence[str]) -> list[str]:
        return [*self._srun, f"--mpi={self._pmi}", "--kill-on-bad-exit", *self._on(slots), *command]

    def refusal(self, host: str, cause: str, origin: str = "") -> Refusal:
        return Refusal("srun starts nothing on this node.", cause, "Show this to the cluster's administrators.", host)

    def _on(self, slots: Mapping[str, int]) -> list[str]:
        counts = [f"--ntasks={sum(slots.values())}", f"--ntasks-per-node={max(slots.values())}"]
        return [f"--nodelist={','.join(slots)}", f"--nodes={len(slots)}", *counts]


@contextlib.contextmanager
def opened(active: ReceiptToProve, settings: Settings, here: str, slots: Mapping[str, int]) -> Iterator[Cluster]:
    """`slots` are those of the inventory's hosts. With Slurm, the nodes of one allocation take their place."""
    with tempfile.TemporaryDirectory(prefix="rankzero-proof-", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        if settings["launcher"] == "ssh":
            yield _Ssh(active, Path(folder), here, slots)
            return
        slurm = Slurm(settings)
        job = slurm.allocate()
        try:
            yield _Allocation(active, os.path.basename(folder), slurm, job)
        finally:
            slurm.call("scancel", job)
