"""What the stack needs before it is built: distribution packages, the job user, and folders to fill."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence

from .._base.errors import Refusal
from .._base.paths import parents
from .._packages import dpkg, rpm
from .._system import safe_paths
from .._system.commands import SYSTEM_PATH
from . import apt_installation, linker, operation, rpms, transfer
from .journal_files import DONE, Journal
from .placements import Parent, Tree
from .steps import Step

_PACKAGE_NAME = re.compile(r"\w[\w.+:-]*(?<!-)")


def missing_packages(names: Sequence[str]) -> list[str]:
    """Read-only. A name that an installed package provides is not missing."""
    for name in names:
        if not _PACKAGE_NAME.fullmatch(name):
            raise Refusal(f"{name!r} is no package name.", "It is empty, or has odd characters.", "Correct it.")
    if not names:
        return []
    if dpkg.manages_host():
        return apt_installation.missing(names)
    if shutil.which("rpm", path=SYSTEM_PATH):
        return rpm.missing(names)
    raise Refusal("Packages cannot be installed here.", "The host has neither dpkg nor rpm.", "Use one that has.")


def pending() -> bool:
    """Read-only: whether an interrupted operation is waiting."""
    with operation.opened(read_only=True) as journal:
        return journal.pending()


def prepare(
    packages: Sequence[str],
    trees: Sequence[str],
    accounts: Sequence[Step] = (),
    source: Sequence[str] = (),
    name: str = "",
    owner: tuple[int, int] | None = None,
    stack: str = "",
) -> bool:
    """Finish an interrupted operation, and add what is missing. Returns whether it did any of that.

    `source` points the package manager elsewhere, and `name` stands for the host's in a new journal. `owner` is the
    uid and gid of new folders. `stack` is the prefix, if that is the tree.
    """
    for tree in trees:
        safe_paths.require_expendable(tree)
    missing_packages(packages)
    with operation.opened(read_only=False, name=name, owner=stack) as journal:
        recovered = operation.recover(journal)
        steps = [*accounts, *_tree_steps(journal, trees, *(owner or (os.geteuid(), os.getegid())))]
        installation = _installation(missing_packages(packages), list(source))
        if recovered or steps or installation:
            operation.start(journal)
            if recovered or installation:
                linker.refresh(journal)  # before a package's trigger does it unrecorded
            operation.perform_all(journal, [*installation, *steps])
            journal.settle()
    return bool(recovered or steps or installation)


def _installation(names: list[str], source: list[str]) -> list[Step]:
    if not names:
        return []
    if not dpkg.manages_host():
        return [rpms.DnfInstallation(names, rpm.installed(), source=source)]
    step = apt_installation.plan(names, source)
    displacement = apt_installation.in_the_way(step)
    return [displacement, step] if displacement else [step]


def _tree_steps(journal: Journal, trees: Sequence[str], uid: int, gid: int) -> list[Step]:
    recorded = [one.step.path for one in journal.records if isinstance(one.step, Tree) and one.state == DONE]
    steps: dict[str, Step] = {}
    for tree in sorted(os.path.dirname(safe_paths.resolve(f"{tree}/-")) for tree in trees):
        if transfer.is_folder(tree):
            if tree not in recorded:
                steps[tree] = Tree(tree, uid=uid, gid=gid, found=sorted(os.listdir(tree)))
        elif os.path.lexists(tree):
            raise Refusal(f"{tree} has to be a folder.", "Something else has that name.", "Move it, or choose another.")
        else:
            for folder in reversed(parents(tree)):
                if not os.path.lexists(folder):
                    steps.setdefault(folder, Parent(folder, uid=uid, gid=gid))
            steps[tree] = Tree(tree, uid=uid, gid=gid)
    return list(steps.values())
