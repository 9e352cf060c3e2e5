"""The step that removes Debian packages."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import Refusal
from ..phrases import one_line, some
from . import debs, dpkg, places, transfer
from .steps import Blocked, Step, call, failure, is_disk_full
from .store import Record


@dataclass
class DpkgRemoval(Step):
    """Removed, never purged: conffiles stay where they are."""

    KIND = "dpkg"
    ROLE = "purge"

    packages: dict[str, debs.Saved]
    automatic: list[str]
    # What they need and was installed automatically. It is marked manual while they are away, since after an
    # `apt autoremove` they could not be restored offline.
    pinned: list[str]

    def describe(self) -> str:
        return "dpkg: " + ", ".join(f"{key.split(':')[0]} {saved['version']}" for key, saved in self.packages.items())

    def files(self) -> list[str]:
        return [places.resolve(path) for saved in self.packages.values() for path in saved["fingerprints"]]

    def room(self) -> int:
        return sum(transfer.size(path) + 1024 for path in self.files())

    def require_tools(self) -> None:
        dpkg.require_unlocked()

    def apply(self, record: Record) -> None:
        present = dpkg.named(self.packages, dpkg.packages())
        for package in present:
            if package.version != self.packages[package.key]["version"]:
                raise Refusal(f"{package.name} is not what was inspected.", "It was upgraded since.", "Run again.")
            debs.save(package, record.make_slot())
        dpkg.mark("manual", self._still_installed(self.pinned))
        remove([package.key for package in present])

    def obstacles(self, record: Record) -> list[str]:
        return list(self._obstructed().values())

    def undo(self, record: Record) -> list[str]:
        """A package that cannot come back holds up only those that need it."""
        problems = self._obstructed()
        absent = self._unconfigured(key for key in self.packages if key not in problems)
        if absent:
            complaints = debs.install({key: self.packages[key] for key in absent}, record.slot)
            if is_disk_full(complaints):
                raise failure("dpkg", complaints)
            if failed := self._unconfigured(absent):
                remove(failed)
                problems.update(dict.fromkeys(failed, one_line(complaints)[:1000]))
        else:
            dpkg.run("--configure", "--pending")  # the triggers of an interrupted run
        back = dpkg.named((key for key in self.packages if key not in problems), dpkg.packages())
        for package in back:
            debs.finish(self.packages[package.key])
        if deselected := [package.key for package in back if package.selection == "deinstall"]:
            call(["dpkg", "--set-selections"], stdin="".join(f"{key} install\n" for key in deselected))
        if problems:
            raise Blocked(some(list(problems.values())), progress=any(key not in problems for key in absent))
        dpkg.mark("auto", self._still_installed(self.automatic + self.pinned))
        return []

    def _obstructed(self) -> dict[str, str]:
        known, found = dpkg.packages(), {}
        for key, saved in self.packages.items():
            if (package := known.get(key)) and package.has_files:
                if package.is_configured and (package.version != saved["version"] or debs.differing(saved)):
                    found[key] = f"another {package.name} ({package.version}) has been installed since"
            elif paths := debs.differing(saved):
                found[key] = f"{some(paths)} has appeared since"
        return found

    @staticmethod
    def _unconfigured(keys: Iterable[str]) -> list[str]:
        known = dpkg.packages()
        return [key for key in keys if key not in known or not known[key].is_configured]

    @staticmethod
    def _still_installed(keys: list[str]) -> list[str]:
        return [package.key for package in dpkg.named(keys, dpkg.packages())]


def remove(keys: list[str], *options: str, action: str = "--remove") -> None:
    """Also ends what a killed dpkg left half-done."""
    if keys:
        call(["dpkg", "--force-remove-reinstreq", *options, action, *keys], env=dpkg.QUIET)
    dpkg.run("--configure", "--pending")


def plan(names: Iterable[str]) -> DpkgRemoval | None:
    known = dpkg.packages()
    targets = dpkg.named(names, known)
    if not targets:
        return None
    dpkg.require_unlocked()
    dpkg.require_sound(known)
    if held := [package.name for package in targets if package.selection == "hold"]:
        raise Refusal(
            f"Held packages would be removed: {some(held)}.",
            "Someone marked them with `apt-mark hold`.",
            f"Run `apt-mark unhold {' '.join(held)}`, or keep them with rankzero_conflicts: shadow.",
        )
    keys = [package.key for package in targets]
    trial = dpkg.run("--no-act", f"--log={os.devnull}", "--remove", *keys)
    if trial.returncode:
        raise Refusal(
            f"dpkg will not remove {some([package.name for package in targets])}.",
            one_line(trial.stderr)[:1000],
            "Run the playbook again, so that it plans from what is installed now.",
        )
    needed = {other.key for one in targets for group in one.needs for other in dpkg.providers(group, known.values())}
    automatic = dpkg.automatic(known)
    return DpkgRemoval(
        {package.key: debs.describe(package) for package in targets},
        automatic=sorted(automatic.intersection(keys)),
        pinned=sorted((automatic & needed).difference(keys)),
    )
