"""Gets from the host's apt sources what a saved package needs, or a successor where it no longer fits."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping

from .._packages import dpkg, dpkg_tools
from .._system import commands
from .._system.programs import failure, is_disk_full

_PATIENCE = ["-oAcquire::Retries=0", "-oAcquire::http::Timeout=15"]  # a host may well be offline
_INSTALL = [
    "apt-get",
    "install",
    "--yes",
    "--no-install-recommends",
    "--no-remove",
    *dpkg_tools.APT_SETTINGS,
    *_PATIENCE,
]
_UPGRADE = re.compile(r"^Inst ([^\s:]+)\S* \[", re.MULTILINE)


def refresh() -> None:
    commands.run(["apt-get", *_PATIENCE, "update"], env=dpkg_tools.QUIET)


def successors(key: str, versions: Mapping[str, str]) -> Iterator[list[str]]:
    """Requests for later versions of a package, the nearest first. `versions` are those of all saved packages.

    apt picks only the newest version of a dependency by itself, so the packages that were built with it are named too.
    """
    siblings = [other for other in versions if other != key and versions[other] == versions[key]]
    for version in reversed(_offered(key)):
        if dpkg.Relation(key, ">>", versions[key]).allows(version):
            yield [_request(key, version)]
            if offered := [other for other in siblings if version in _offered(other)]:
                yield [_request(each, version) for each in (key, *offered)]


def install(requests: list[str], may_upgrade: Collection[str]) -> bool:
    """Whether it could be done without removing anything, and without upgrading other packages than those."""
    plan = commands.run([*_INSTALL, "--simulate", *requests], env=dpkg_tools.QUIET)
    if plan.returncode or not {key.partition(":")[0] for key in may_upgrade}.issuperset(_UPGRADE.findall(plan.stdout)):
        return False
    done = commands.run([*_INSTALL, *requests], env=dpkg_tools.QUIET)
    if is_disk_full(done.stderr):
        raise failure("apt-get", done.stderr)
    return done.returncode == 0


def _offered(key: str) -> list[str]:
    """The newest first."""
    rows = commands.run(["apt-cache", "madison", key.removesuffix(":all")]).stdout.splitlines()
    return list(dict.fromkeys(row.split("|")[1].strip() for row in rows if row.endswith("Packages")))


def _request(key: str, version: str) -> str:
    return f"{key.removesuffix(':all')}={version}"
