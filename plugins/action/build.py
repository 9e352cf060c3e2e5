# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Starts or rejoins a build on this host, shows its progress, and puts the artifact in the store."""

from __future__ import annotations

import time
from typing import Any, NoReturn

from ..module_utils._base import digests
from ..module_utils._base.errors import Refusal
from ..module_utils._logs.diagnosis import diagnose
from ..module_utils._model.host_plan import Work
from ..module_utils._model.package import Package
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._store.store import Store, stored_artifact


class ActionModule(Action):
    def act(self, package: dict[str, Any], work: Work) -> dict[str, Any]:
        label, store, builder = Package(**package).label, Store(work["origin"]["store"]), work["builder"]
        began = time.monotonic()
        self.step = f"Build {package['name']}"
        wanted = filter(None, [package["source"], *builder["tools"]])
        sent = {sha256: self.send(file) for sha256 in wanted if (file := store.source(sha256))}
        source = sent.pop(package["source"], "")
        builder["tools"] = {file: sha256 for sha256, file in sent.items()}
        job = self.call("build_job", package=package, state="started", source=source, builder=builder)
        while job["state"] == "running":
            minutes, seconds = divmod(round(time.monotonic() - began), 60)
            self.say(f"{self.host}: {package['name']}: {job['progress']} ({minutes}:{seconds:02})")
            job = self.call("build_job", package=package, state="watched")
        if store.artifact(label):  # another run was watching too, and has collected it
            return {"changed": True}
        with store.scratch() as folder:
            self.receive(job["log"], folder / "log")
            log = store.keep(folder / "log", f"logs/{label}-{time.strftime('%Y%m%d-%H%M%S')}.log")
            if job["state"] != "built":
                _refuse(package["name"], str(log))
            self.receive(job["artifact"], folder / label)
            digests.check_arrival(str(folder / label), job["sha256"])
            store.keep(folder / label, stored_artifact(label, job["sha256"]))
        store.write(f"artifacts/{label}.json", {"sha256": job["sha256"], "package": package})
        self.call("build_job", package=package, state="absent")
        self.notes["build"] = cost = {"name": package["name"], **job["cost"]}
        if compiled := cost["hits"] + cost["misses"]:
            rate = f"{100 * cost['hits'] // compiled}% ({cost['hits']} of {compiled})"
            self.say(f"{self.host}: {package['name']}: built in {cost['cpu_seconds']:.0f} s of CPU; ccache hits {rate}")
        return {"changed": True, "log": str(log)}


def _refuse(name: str, log: str) -> NoReturn:
    found = diagnose(log)
    where = f"line {found.line}: {found.evidence}" if found.line else "the log ends without an error"
    raise Refusal(
        f"The build of {name} failed. Nothing was purged or activated; the whole log is {log}",
        f"{found.cause}; {where}",
        found.remedy,
    )
