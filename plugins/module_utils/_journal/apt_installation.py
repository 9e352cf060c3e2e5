"""The step that installs Debian packages."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from .._base.errors import Refusal
from .._base.phrases import one_line, some
from .._packages import dpkg, dpkg_tools
from .._system import commands, mounts, safe_paths
from .._system.programs import call, failure, is_disk_full
from . import autoremoval, debs, transfer
from .dpkg_removal import remove
from .journal_files import Record
from .moves import Displacement
from .steps import Blocked, Step

_INSTALL = [
    "apt-get",
    "install",
    "--yes",
    "--no-install-recommends",
    "--no-remove",
    "--no-upgrade",
    *dpkg_tools.APT_SETTINGS,
]
_SOURCE = re.compile(r"^'(.*)' (\S+) \d+ ", re.MULTILINE)
_PLANNED = re.compile(r"^Inst ([^\s:]+)\S* (?:\[\S+\] )?\((\S+) .*?\[(\w+)\]\)", re.MULTILINE)


@dataclass
class AptInstallation(Step):
    KIND = "apt"
    ROLE = "preparation"
    RESUMES = False

    wanted: list[str]
    versions: dict[str, str]  # of everything that apt installs or upgrades
    upgraded: dict[str, debs.Saved]  # as they were
    configured: list[str]  # new packages whose conffiles were there already
    automatic: list[str] = field(default_factory=list)  # known once apt has ended
    source: list[str] = field(default_factory=list)  # apt's options for other sources than the host's
    # Whether `wanted` are marked as automatic too. Records without this field marked them as manual.
    is_traceable: bool = False

    def describe(self) -> str:
        return f"{some(self.wanted)} ({len(self.versions)} packages in all)"

    def require_tools(self) -> None:
        dpkg_tools.require_unlocked()

    def apply(self, record: Record) -> None:
        for package in dpkg.named(self.upgraded, dpkg.packages()):
            debs.save(package, record.make_slot())
        new = [key for key in self.versions if key not in self.upgraded]
        autoremoval.forbid(new, self.versions)
        call([*_INSTALL, *self.source, *self.wanted], env=dpkg_tools.QUIET)
        dpkg_tools.mark("auto", (package.key for package in dpkg.named(new, dpkg.packages())))
        self.automatic = sorted(dpkg.automatic(dpkg.packages()).intersection(self.versions))
        record.save()

    def undo(self, record: Record) -> list[str]:
        known = dpkg.packages()
        new = {key: known[key] for key in self.versions if key in known and key not in self.upgraded}
        upgrades = [package for package in dpkg.named(self.upgraded, known) if self._is_our_upgrade(package)]
        kept = self._needed(new, known, reverted=upgrades)
        if reason := self._reason_to_keep(upgrades, known, set(new) - set(kept), record):
            kept, upgrades = self._needed(new, known, reverted=[]), []
        leaving = [package for key, package in new.items() if key not in kept]
        to_keep_settings = [one.key for one in leaving if one.key in self.configured or _has_edited_conffile(one)]
        remove(to_keep_settings, "--force-depends")
        remove([one.key for one in leaving if one.key not in to_keep_settings], "--force-depends", action="--purge")
        self._downgrade(upgrades, record)
        autoremoval.allow(self.versions)
        return [*self._remarks(known, kept, leaving), *filter(None, [reason])]

    def _remarks(
        self, known: dict[str, dpkg.DpkgPackage], kept: dict[str, str], left: list[dpkg.DpkgPackage]
    ) -> list[str]:
        remarks = [f"{known[key].name} stays installed: {why}" for key, why in kept.items() if why]
        if others := sorted(known[key].name for key, why in kept.items() if not why):
            remarks.append(f"what those need stays installed too: {some(others, None)}")
        for package in dpkg.named(self.upgraded, known):
            known_versions = (self.versions[package.key], self.upgraded[package.key]["version"])
            if package.is_configured and package.version not in known_versions:
                remarks.append(f"{package.name} stays at {package.version}: it was updated since")
        untraceable = [one.name for one in left if one.has_files and one.key not in self.automatic]
        if untraceable and not self.is_traceable:
            remarks.append(
                f"the release that installed {some(untraceable, None)} left no way to tell whether you asked for them "
                f"since; if you did, run `apt-get install {' '.join(untraceable)}`"
            )
        return remarks

    def _is_our_upgrade(self, package: dpkg.DpkgPackage) -> bool:
        return package.version == self.versions[package.key] or not package.is_configured

    def _needed(
        self, new: dict[str, dpkg.DpkgPackage], known: dict[str, dpkg.DpkgPackage], reverted: list[dpkg.DpkgPackage]
    ) -> dict[str, str]:
        """The new packages that have to stay. Those that stay only for others among them have no reason."""
        present = [package for package in new.values() if package.has_files]
        automatic = dpkg.automatic(known) if self.automatic else set()
        kept = {one.key: "it was put on hold" for one in present if one.selection == "hold"}
        asked_for = (one.key for one in present if one.key in self.automatic and one.key not in automatic)
        kept.update(dict.fromkeys(asked_for, "it was asked for by name since"))
        staying = [one for one in known.values() if one.has_files and (one.key not in new or one.key in kept)]
        names = {name for package in staying for name in package.provides}
        for package in staying:  # grows
            for group in [] if package in reverted else package.needs:
                if names.isdisjoint(relation.name for relation in group) and (found := dpkg.providers(group, present)):
                    kept[found[0].key] = "" if package.key in new else f"{package.name} needs it"
                    staying.append(found[0])
                    names |= found[0].provides
        return kept

    def _reason_to_keep(
        self, upgrades: list[dpkg.DpkgPackage], known: dict[str, dpkg.DpkgPackage], leaving: set[str], record: Record
    ) -> str:
        """The earlier versions come back together, and only if they fit in with what is installed now."""
        earlier = {package.name: self.upgraded[package.key]["version"] for package in upgrades}
        staying = [package for package in known.values() if package.has_files and package.key not in leaving]
        verdict = f"the upgrade of {some(sorted(earlier), None)} stays"
        for package in (package for package in staying if package.name not in earlier):
            needs = [group for group in package.needs if all(one.name in earlier for one in group)]
            clashes = (one.name in earlier and one.allows(earlier[one.name]) for one in package.excludes)
            if (needs and dpkg.unmet(needs, [], earlier)) or any(clashes):
                return f"{verdict}: {package.name} needs it"
        for package in (package for package in upgrades if package.is_configured):
            if lacking := dpkg.unmet(debs.needs(record.slot, package.key), staying, earlier):
                return f"{verdict}: the earlier {package.name} needs {lacking[0][0]}, which has been replaced since"
        return ""

    def _downgrade(self, upgrades: list[dpkg.DpkgPackage], record: Record) -> None:
        saved = {package.key: self.upgraded[package.key] for package in upgrades}
        if saved and (complaints := debs.install(saved, record.slot)):
            raise failure("dpkg", complaints) if is_disk_full(complaints) else Blocked(one_line(complaints))
        for package in dpkg.named(self.upgraded, dpkg.packages()):
            if package.version == self.upgraded[package.key]["version"]:
                debs.finish(self.upgraded[package.key])


def missing(names: Sequence[str]) -> list[str]:
    provided = {name for one in dpkg.packages().values() if one.is_configured for name in (one.key, *one.provides)}
    return [name for name in names if name not in provided]


def plan(names: list[str], source: list[str]) -> AptInstallation:
    """Also downloads the packages, so that what the network can spoil comes before the first change."""
    known = dpkg.packages()
    dpkg_tools.require_unlocked()
    dpkg_tools.require_sound(known)
    download = [*_INSTALL, *source, "--download-only", *names]
    if commands.run(download, env=dpkg_tools.QUIET).returncode:  # the lists are missing or out of date
        update = commands.run(["apt-get", *source, "update"], env=dpkg_tools.QUIET)
        if (done := commands.run(download, env=dpkg_tools.QUIET)).returncode:
            if is_disk_full(done.stderr):
                raise failure("apt-get", done.stderr)
            raise Refusal(
                f"apt cannot install {some(names)} without removing anything.",
                one_line(update.stderr + done.stdout[-600:] + done.stderr, 1500),
                "Write the lock anew on a host that is as up to date as this one."
                if source
                else "Check the host's apt sources and network, or install these packages yourself.",
            )
    planned = _PLANNED.findall(call([*_INSTALL, *source, "--simulate", *names], env=dpkg_tools.QUIET))
    versions = {f"{name}:{arch}": version for name, version, arch in planned}
    return AptInstallation(
        names,
        versions,
        upgraded={package.key: debs.describe(package) for package in dpkg.named(versions, known)},
        configured=[key for key in versions if key in known and known[key].state == "config-files"],
        source=source,
        is_traceable=True,
    )


def in_the_way(step: AptInstallation) -> Displacement | None:
    """What nobody owns but these packages list: dpkg would overwrite such files, and later delete such folders."""
    choices = [f"{key.removesuffix(':all')}={version}" for key, version in step.versions.items()]
    found: set[str] = set()
    listing = call(["apt-get", *step.source, "download", "--print-uris", *choices]) if choices else ""
    for source, name in _SOURCE.findall(listing):
        deb = unquote(source.removeprefix("file:")) if source.startswith("file:") else f"{_archives()}{name}"
        found.update(filter(os.path.lexists, debs.contents(deb)))
    names = {os.path.basename(path) for path in found}
    listed = (path for package in dpkg.packages().values() if package.has_files for path in dpkg.listed(package))
    owned = {safe_paths.resolve(path) for path in {path for path in listed if os.path.basename(path) in names}}
    unowned = sorted({safe_paths.resolve(path) for path in found - {"/"}} - owned)
    # dpkg itself keeps a conffile that it finds in its way.
    files = [path for path in unowned if not os.path.isdir(path) and not path.startswith("/etc/")]
    folders = [path for path in reversed(unowned) if transfer.is_folder(path) and not mounts.inside(path)]
    return Displacement(files, emptied=folders) if files or folders else None


def _archives() -> str:
    return shlex.split(call(["apt-config", "shell", "FOLDER", "Dir::Cache::archives/d"]))[0].partition("=")[2]


def _has_edited_conffile(package: dpkg.DpkgPackage) -> bool:
    for path, shipped in package.conffiles.items():
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            if shipped not in ("newconffile", hashlib.md5(file.read(), usedforsecurity=False).hexdigest()):
                return True
    return False
