"""The step that removes Debian packages."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._base.errors import Refusal
from .._base.phrases import one_line, some
from .._packages import dpkg, dpkg_tools
from .._packages.dpkg import listed_in
from .._system import safe_paths
from .._system.programs import call, failure, is_disk_full
from . import apt_sources, autoremoval, debs, transfer
from .journal_files import Record
from .moves import set_aside
from .steps import Blocked, Step


@dataclass
class DpkgRemoval(Step):
    """Removed, never purged: conffiles stay where they are."""

    KIND = "dpkg"
    ROLE = "purge"

    packages: dict[str, debs.Saved]
    automatic: list[str]
    pinned: list[str] = field(default_factory=list)  # like `needed`, in records that marked them as manual instead
    # What they need and was installed automatically. After an `apt autoremove` they could not be restored offline.
    needed: list[str] = field(default_factory=list)
    returning: list[str] = field(default_factory=list)  # those that `undo` installs, and not the user

    def describe(self) -> str:
        return "dpkg: " + ", ".join(f"{key.split(':')[0]} {saved['version']}" for key, saved in self.packages.items())

    def files(self) -> list[str]:
        return [safe_paths.resolve(path) for saved in self.packages.values() for path in saved["fingerprints"]]

    def room(self) -> int:
        return sum(transfer.size(path) + 1024 for path in self.files())

    def require_tools(self) -> None:
        dpkg_tools.require_unlocked()

    def apply(self, record: Record) -> None:
        present = dpkg.named(self.packages, dpkg.packages())
        for package in present:
            if package.version != self.packages[package.key]["version"]:
                raise Refusal(f"{package.name} is not what was inspected.", "It was upgraded since.", "Run again.")
            debs.save(package, record.make_slot())
        autoremoval.forbid(self.needed + self.pinned, self._purpose())
        remove([package.key for package in present])

    def obstacles(self, record: Record) -> list[str]:
        return list(self._obstructed().values())

    def undo(self, record: Record) -> list[str]:
        """A package that cannot come back holds up only those that need it."""
        problems = self._obstructed()
        absent = self._unconfigured(key for key in self.packages if key not in problems)
        if not set(absent) <= set(self.returning):
            self.returning = sorted({*self.returning, *absent})
            record.save()
        if absent:
            problems.update(self._bring_back(absent, record))
        else:
            dpkg_tools.run("--configure", "--pending")  # the triggers of an interrupted run
        back = dpkg.named((key for key in self.packages if key not in problems), dpkg.packages())
        successors = [package for package in back if package.version != self.packages[package.key]["version"]]
        for package in back:
            if package not in successors:
                debs.finish(self.packages[package.key])
        if deselected := [package.key for package in back if package.selection == "deinstall"]:
            call(["dpkg", "--set-selections"], stdin="".join(f"{key} install\n" for key in deselected))
        if problems:
            raise Blocked(
                "; ".join(dict.fromkeys(problems.values())), progress=any(key not in problems for key in absent)
            )
        dpkg_tools.mark(
            "auto", self._still_installed([key for key in self.automatic if key in self.returning] + self.pinned)
        )
        self.release()
        return [self._give_way(package, record) for package in successors]

    def release(self) -> None:
        """Leaves what the packages need to `apt autoremove` again, once they are back or given up."""
        autoremoval.allow(self._purpose())

    def _bring_back(self, keys: list[str], record: Record) -> dict[str, str]:
        """The saved packages where they fit, and else the host's sources. Returns why each of the rest cannot."""
        failed, complaints = self._install_saved(keys, record)
        for is_fresh in (False, True):
            if failed and is_fresh:
                apt_sources.refresh()
            while self._fetch_one(failed, record):
                failed, complaints = self._install_saved(self._unconfigured(failed), record)
        misfits = {key: reason for key in failed if (reason := self._misfit(key, failed, record))}
        names = " ".join(key.partition(":")[0] for key in misfits or failed)
        remedy = f"apt offers nothing that fits. Run `apt-get update && apt-get install {names}`, and restore again"
        return dict.fromkeys(failed, f"{some(misfits.values()) or one_line(complaints)[:1000].rstrip('.')}. {remedy}")

    def _install_saved(self, keys: list[str], record: Record) -> tuple[list[str], str]:
        """Those that dpkg does not accept are taken out again, and returned with its complaints."""
        saved = {key: self.packages[key] for key in keys if not self._taken_over(key)}
        complaints = debs.install(saved, record.slot) if saved else ""
        if is_disk_full(complaints):
            raise failure("dpkg", complaints)
        if failed := self._unconfigured(keys):
            remove(self._still_installed(failed))
        return failed, complaints

    def _fetch_one(self, failed: list[str], record: Record) -> bool:
        """Whether apt brought something. Packages that fail only for want of another among them come last."""
        versions = {key: saved["version"] for key, saved in self.packages.items()}
        lacking = {key: self._lacking(key, failed, record) for key in failed}
        for key in sorted(failed, key=lambda key: not lacking[key]):
            names = [group[0].name for group in lacking[key]]
            are_gone = names and not any(dpkg.providers(group, dpkg.packages().values()) for group in lacking[key])
            if are_gone and apt_sources.install(names, may_upgrade=()):
                dpkg_tools.mark("auto", self._still_installed(names))
                return all(dpkg.providers(group, dpkg.packages().values()) for group in lacking[key])
            for requests in apt_sources.successors(key, {one: versions[one] for one in self.returning}):
                if apt_sources.install(requests, may_upgrade=self.returning):
                    return not self._unconfigured([key])
        return False

    def _lacking(self, key: str, failed: list[str], record: Record) -> list[tuple[dpkg.Relation, ...]]:
        saved = {one.partition(":")[0]: self.packages[one]["version"] for one in failed}
        return dpkg.unmet(debs.needs(record.slot, key), dpkg.packages().values(), saved)

    def _misfit(self, key: str, failed: list[str], record: Record) -> str:
        name = key.partition(":")[0]
        if owners := self._taken_over(key):
            return f"files of the saved {name} now belong to {some(owners)}"
        for need, *__ in self._lacking(key, failed, record):
            present = dpkg.named([need.name], dpkg.packages())
            state = f"is at {present[0].version} now" if present else "is not installed"
            return f"the saved {name} needs {need}, but {need.name} {state}"
        return ""

    def _give_way(self, successor: dpkg.DpkgPackage, record: Record) -> str:
        """The saved package may hold edits, so it is not deleted."""
        saved, version = debs.archive(record.slot, successor.key), self.packages[successor.key]["version"]
        why = "the saved one no longer fitted" if successor.key in self.returning else "it was installed since"
        where = f"; {version} is set aside in {set_aside(record.journal, [saved])}" if os.path.exists(saved) else ""
        return f"{successor.name} is at {successor.version}, not {version}: {why}{where}"

    def _obstructed(self) -> dict[str, str]:
        """Another version that is installed is no obstacle: the package is back, and up to date."""
        known, found = dpkg.packages(), {}
        for key, saved in self.packages.items():
            if (package := known.get(key)) and package.has_files:
                if package.is_configured and package.version == saved["version"] and debs.differing(saved):
                    found[key] = (
                        f"{package.name} has been installed again, with other files than the saved one. "
                        f"To get that back, run `dpkg --remove --force-depends {package.name}` and restore again"
                    )
            elif paths := sorted(set(differing := debs.differing(saved)) - listed_in(differing).keys()):
                found[key] = f"{some(paths)} has appeared since. Move that away, and restore again"
        return found

    def _taken_over(self, key: str) -> list[str]:
        """The packages that own some of its files now, as after an update that moved them."""
        owners = {name for names in listed_in(debs.differing(self.packages[key])).values() for name in names}
        return sorted(owners - {key, key.partition(":")[0]})

    def _purpose(self) -> list[str]:
        return [*self.packages, *self.needed]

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
        call(["dpkg", "--force-remove-reinstreq", *options, action, *keys], env=dpkg_tools.QUIET)
    dpkg_tools.run("--configure", "--pending")


def plan(names: Iterable[str]) -> DpkgRemoval | None:
    known = dpkg.packages()
    targets = dpkg.named(names, known)
    if not targets:
        return None
    dpkg_tools.require_unlocked()
    dpkg_tools.require_sound(known)
    if held := [package.name for package in targets if package.selection == "hold"]:
        raise Refusal(
            f"Held packages would be removed: {some(held)}.",
            "Someone marked them with `apt-mark hold`.",
            f"Run `apt-mark unhold {' '.join(held)}`, or keep them with rankzero_conflicts: shadow.",
        )
    keys = [package.key for package in targets]
    trial = dpkg_tools.run("--no-act", f"--log={os.devnull}", "--remove", *keys)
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
        needed=sorted((automatic & needed).difference(keys)),
    )
