"""Runs the proofs from this host, as the job user and in that user's own environment."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

from .. import commands
from ..errors import Refusal
from ..host import accounts
from ..listing import some
from ..logs.diagnosis import diagnose_text
from ..stack import receipt, sessions
from . import clusters, faults, judge, pairs, preflight, table, transport

_TIMED_OUT = (124, 137, -9)
_MOST_OUTPUT = 256 << 20
Done = subprocess.CompletedProcess[str]


def prove(settings: Mapping[str, Any], here: str, hosts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`hosts` has the `slots`, `mpi_library` and `ucx_folder` of each of the inventory's hosts that takes part."""
    active = receipt.require(settings["prefix"])
    if os.geteuid() == 0:
        accounts.highest_memlock()  # this host's ranks pass through no login that would raise it
    with clusters.opened(active, settings, here, {name: host["slots"] for name, host in hosts.items()}) as cluster:
        surveys = preflight.survey(cluster, active, here)
        busy = preflight.busy(surveys)
        idle = {name: facts for name, facts in surveys.items() if name not in busy}
        # Slurm's nodes have the login node's files.
        run = _Run(cluster, active, settings, idle, {name: hosts.get(name, hosts[here]) for name in idle})
        proofs = table.chosen(active["versions"], settings["prove_torchrun"]) if idle else []
        return {
            "proofs": [run.prove(proof) for proof in proofs],
            "pairs": run.measure_pairs() if settings["measure_pairs"] and len(idle) > 1 else [],
            "busy": busy,
            "unused_gpus": "cuda" not in active["versions"] and any(facts["gpus"] for facts in idle.values()),
        }


class _Run:
    def __init__(
        self,
        cluster: clusters.Cluster,
        active: Mapping[str, Any],
        settings: Mapping[str, Any],
        surveys: preflight.Surveys,
        stacks: Mapping[str, Mapping[str, Any]],
    ) -> None:
        self._cluster, self._active, self._settings, self._surveys = cluster, active, settings, surveys
        self._programs, self._limit = f"{settings['prefix']}/current/proof", settings["proof_timeout"]
        self._fabrics = {
            name: facts["fabric"] if settings["fabric"] == "auto" else settings["fabric"]
            for name, facts in surveys.items()
        }
        self._hosts = {
            name: judge.Host(
                facts["machine"],
                facts["arch"],
                stacks[name]["mpi_library"],
                stacks[name]["ucx_folder"],
                [gpu["name"] for gpu in facts["gpus"]],
            )
            for name, facts in surveys.items()
        }

    def prove(self, proof: table.Proof) -> dict[str, Any]:
        hostfile = {name: self._cluster.slots[name] for name in self._hosts}
        slots = proof.slots(hostfile, {name: host.gpus for name, host in self._hosts.items()})
        script = [f"{self._programs}/ranks.py", proof.program, proof.device]
        if proof.program == "torchrun":
            done = self._torchrun(slots, script)
        else:
            done = self._mpi(
                slots, [f"{self._programs}/allreduce"] if proof.program == "allreduce" else ["python", *script]
            )
        ranks = judge.parse(done.stdout, self._hosts)
        if done.returncode and len(ranks) < sum(slots.values()):
            self._fail(proof.title, proof.library, done, ranks, slots)
        if done.returncode:
            faults.clear_up(self._cluster, list(slots), proof.title)
        *facts, devices = judge.judge(proof.title, ranks, slots, self._hosts, proof.device, proof.program != "torchrun")
        if done.returncode in _TIMED_OUT:
            raise Refusal(
                f"{proof.title} gave the right results, but its shutdown hung.",
                f"Every rank reported, and not all had ended after {self._limit} s.",
                "Debian 12's MPICH does this now and then across hosts. Use rankzero_mpich_source: wheel.",
            )
        if done.returncode:
            raise _crash(proof.title, done, "")
        way = transport.measure(ranks, self._fabrics)
        if not self._settings["allow_tcp"]:
            transport.refuse_fallback(proof.title, proof.library, way, self._fabrics)
        measured = {"library": proof.library, "transport": way.name, "bytes_per_second": way.bytes_per_second}
        return {"title": proof.title, "facts": facts, "devices": devices, **measured}

    def measure_pairs(self) -> list[dict[str, Any]]:
        title, slots = "Measuring the pairs", dict.fromkeys(self._hosts, 1)
        done = self._mpi(slots, [f"{self._programs}/pairs"])
        ranks = judge.parse(done.stdout, self._hosts)
        if done.returncode:
            self._fail(title, "MPI", done, ranks, slots)
        judge.check_places(title, ranks, slots)
        return pairs.parse(done.stdout, {rank.rank: rank.member for rank in ranks})

    def _mpi(self, slots: Mapping[str, int], command: Sequence[str]) -> Done:
        return self._run(self._cluster.launch(slots, self._bounded(command)))

    def _torchrun(self, slots: Mapping[str, int], script: Sequence[str]) -> Done:
        """One torchrun on each host, as people start it."""
        master = next(iter(slots))
        port = (self._settings["port_range"] or [self._surveys[master]["free_port"]])[-1]
        meeting = [
            f"--nnodes={len(slots)}",
            f"--master_addr={self._cluster.addresses[master]}",
            f"--master_port={port}",
        ]

        def on(number: int, host: str) -> Done:
            torchrun = ["torchrun", *meeting, f"--node_rank={number}", f"--nproc_per_node={slots[host]}", *script]
            return self._run(
                self._cluster.on(host, sessions.with_stack(self._settings["prefix"], self._bounded(torchrun)))
            )

        with ThreadPoolExecutor(len(slots)) as pool:
            each = sorted(pool.map(on, range(len(slots)), slots), key=lambda done: done.returncode in (0, *_TIMED_OUT))
        status = next((done.returncode for done in each if done.returncode), 0)  # a crash makes the others time out
        return subprocess.CompletedProcess(
            [], status, *("".join(getattr(done, part) for done in each) for part in ("stdout", "stderr"))
        )

    def _bounded(self, command: Sequence[str]) -> list[str]:
        """With a limit of its own, so that it ends even on a host that can no longer be reached."""
        limit = ["timeout", "--foreground", "-k", "5", str(self._limit + 10)]
        return ["env", f"RANKZERO_PROOF={self._cluster.mark}", *limit, *command]

    def _run(self, command: Sequence[str]) -> Done:
        """Into files: an ssh that outlives its launcher would hold a pipe open for as long as its host is gone."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            status = subprocess.call(
                ["timeout", "-k", "5", str(self._limit), *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=self._cluster.environment,
                cwd="/",
                **commands.as_user(self._cluster.user),
            )
            texts = (os.fsdecode(os.pread(file.fileno(), _MOST_OUTPUT, 0)) for file in (output, errors))
            return subprocess.CompletedProcess(command, status, *texts)

    def _fail(
        self, title: str, library: str, done: Done, ranks: Sequence[judge.Rank], slots: Mapping[str, int]
    ) -> NoReturn:
        faults.clear_up(self._cluster, list(slots), title)
        port_range = self._settings["port_range"] if library == "MPI" else []  # the others take any port
        faults.check_ports(self._cluster, list(slots), title, port_range, self._active["mpi"]["family"])
        if set(self._fabrics.values()) == {"none"}:
            preflight.check_interfaces(title, library, self._surveys, self._active)
        silent = some(host for host, count in slots.items() if sum(rank.member == host for rank in ranks) < count)
        if done.returncode not in _TIMED_OUT:
            raise _crash(title, done, silent)
        raise Refusal(
            f"{title} did not end within {self._limit} s.",
            f"{len(ranks)} of {sum(slots.values())} ranks reported, although the hosts reach each other. The last "
            f"output: {(done.stdout + done.stderr).strip()[-600:] or 'none'}",
            "If the hosts are merely slow, raise rankzero_proof_timeout.",
            silent,
        )


def _crash(title: str, done: Done, host: str) -> Refusal:
    output = (done.stdout + done.stderr).strip()
    found = diagnose_text(f"{output}\nmpiexec ended with status {done.returncode}")
    return Refusal(
        f"{title} ended with status {done.returncode}.", found.evidence or output[-1500:], found.remedy, host
    )
