"""Steps for rpm packages.

An installed package cannot be turned back into its .rpm. So its files are moved, and its header is taken out of the
database and put in again, signature and all. No scriptlet runs in either direction.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._base.errors import Refusal
from .._base.phrases import one_line, some
from .._packages import rpm, rpm_headers
from .._system import commands, safe_paths
from .._system.programs import call
from . import moves, transfer
from .journal_files import Record, write
from .steps import Blocked, Step


@dataclass
class RpmRemoval(moves.Move):
    KIND = "rpm"

    packages: dict[str, str] = field(default_factory=dict)  # name-version-release.architecture: name.architecture

    def describe(self) -> str:
        return "rpm: " + ", ".join(self.packages)

    def require_tools(self) -> None:
        rpm.require_unlocked()

    def apply(self, record: Record) -> None:
        rpm.require_unlocked()
        present = {label: header for label, header in rpm_headers.exported() if label in self.packages}
        for label, header in present.items():
            write(f"{record.make_slot()}/{label}.header", header)
        super().apply(record)
        if present:
            call(["rpm", "--erase", "--justdb", "--noscripts", "--notriggers", *present])

    def obstacles(self, record: Record) -> list[str]:
        rivals = {label: name for label, name in rpm.installed().items() if name in self.packages.values()}
        if not (newer := [label for label in rivals if label not in self.packages]):
            return super().obstacles(record)
        if not (rest := sorted(set(self.packages.values()) - set(rivals.values()))):
            return []
        return [f"{some(newer)} has been installed since. Run `dnf install {' '.join(rest)}`, and restore again"]

    def undo(self, record: Record) -> list[str]:
        if found := self.obstacles(record):
            raise Blocked(some(found))
        present = rpm.installed()
        if successors := [
            label for label, name in present.items() if name in self.packages.values() and label not in self.packages
        ]:
            held = [record.slot] if os.path.isdir(record.slot) else []
            where = f"; the saved files are set aside in {moves.set_aside(record.journal, held)}" if held else ""
            return [f"{some(successors, None)} has been installed since, and stays{where}"]
        super().undo(record)
        for label in sorted(set(self.packages) - set(rpm.installed())):
            with open(f"{record.slot}/{label}.header", "rb") as file:
                rpm_headers.put_back(file.read())
        return self._catch_up()

    def _catch_up(self) -> list[str]:
        """What they need may have been updated meanwhile. dnf may then update them to match, but nothing else."""
        names = sorted(self.packages.values())
        if not _unmet(names):
            return []
        if shutil.which("dnf", path=commands.SYSTEM_PATH):
            commands.run(
                ["dnf", "upgrade", "--assumeyes", "--nobest", f"--setopt=includepkgs={','.join(names)}", *names]
            )
        if unmet := _unmet(names):
            return [f"{unmet}. To mend that, run `dnf distro-sync {' '.join(names)}`"]
        updated = [label for label, name in rpm.installed().items() if name in names and label not in self.packages]
        return [f"{some(updated, None)} came from the host's repositories: the saved version no longer fitted"]


@dataclass
class DnfInstallation(Step):
    KIND = "dnf"
    ROLE = "preparation"
    RESUMES = False

    wanted: list[str]
    before: dict[str, str]  # as in `RpmRemoval.packages`
    added: dict[str, str] | None = None  # known once dnf has ended
    source: list[str] = field(default_factory=list)  # dnf's arguments for files in place of its repositories
    automatic: list[str] = field(default_factory=list)  # what dnf added as a dependency, as name.architecture

    def describe(self) -> str:
        return some(self.wanted)

    def require_tools(self) -> None:
        rpm.require_unlocked()

    def apply(self, record: Record) -> None:
        try:
            options = ["--assumeyes", "--setopt=install_weak_deps=False", "--nobest"]
            call(["dnf", "install", *options, *(self.source or self.wanted)])
        finally:
            self.added = self._added()
            record.save()
        self.automatic = sorted(set(self.added.values()) - rpm.asked_for())
        record.save()

    def undo(self, record: Record) -> list[str]:
        added, present, earlier = self._added(), rpm.installed(), set(self.before.values())
        upgraded = [label for label, name in added.items() if name in earlier]
        leaving = [label for label, name in present.items() if name in added.values() and name not in earlier]
        remarks = [f"the upgrade to {some(upgraded, None)} stays"] if upgraded else []
        claimed = rpm.asked_for().intersection(self.automatic) if self.automatic else set()
        remarks += [
            f"{one} stays installed: it was asked for by name since" for one in leaving if present[one] in claimed
        ]
        leaving = [label for label in leaving if present[label] not in claimed]
        while leaving and (trial := commands.run(["rpm", "--erase", "--test", *leaving])).returncode:
            wants = [line.split()[0] for line in trial.stderr.splitlines() if " is needed by " in line]
            providers = rpm.providers(wants) if wants else []
            if not (needed := [label for label in leaving if label in providers]):
                raise Blocked(one_line(trial.stderr))
            remarks.append(f"{some(needed, None)} stays installed: something installed since needs it")
            leaving = [label for label in leaving if label not in needed]
        if leaving:
            call(["rpm", "--erase", *leaving])
        return remarks

    def _added(self) -> dict[str, str]:
        if self.added is not None:
            return self.added
        return {label: name for label, name in rpm.installed().items() if label not in self.before}


def plan_removal(names: Iterable[str]) -> RpmRemoval | None:
    wanted = set(names)
    targets = {
        label: name for label, name in rpm.installed().items() if wanted & {label, name, name.rpartition(".")[0]}
    }
    if not targets:
        return None
    if (trial := commands.run(["rpm", "--erase", "--test", *targets])).returncode:
        raise Refusal(
            f"rpm will not remove {some(name.rpartition('.')[0] for name in targets.values())}.",
            one_line(trial.stderr)[:1000],
            "Run the playbook again, so that it plans from what is installed now.",
        )
    listed = rpm.all_files()
    unshared = {path for label in targets for path in listed.get(label, ())}
    unshared.difference_update(*(paths for label, paths in listed.items() if label not in targets))
    real = sorted({safe_paths.resolve(path) for path in unshared if os.path.lexists(path)})
    files = [path for path in real if not transfer.is_folder(path)]
    return RpmRemoval(
        paths=files,
        identities=moves.identities_of(files),
        emptied=[path for path in reversed(real) if transfer.is_folder(path)],
        packages=targets,
    )


def _unmet(names: list[str]) -> str:
    check = commands.run(["rpm", "--verify", "--nofiles", "--noscripts", *names])
    return one_line(check.stdout) if check.returncode else ""
