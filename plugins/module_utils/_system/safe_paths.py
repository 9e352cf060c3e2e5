"""Which paths may be touched, and how root reaches them without being steered by whoever owns a folder."""

from __future__ import annotations

import contextlib
import errno
import os
import pwd
import re
import stat
from collections.abc import Iterator

from .._base.errors import Refusal
from .._base.paths import within

_SYSTEM_FOLDER = re.compile(
    r"""/(home|root|opt|srv|mnt|media|tmp|run|snap|var(/(lib|cache|log|tmp|opt))?
        |etc(/(alternatives|profile\.d|ld\.so\.conf\.d|ssh))?)?
      | (/usr(/local)?)?(/(s?bin|etc|src|libexec|share(/(doc|man(/man\d)?|pkgconfig|cmake))?
        |(include|lib|lib32|libx32|lib64)(/\w+-linux-\w+)?(/(pkgconfig|cmake))?))?
      | /(proc|sys|dev|boot|var/lib/(rankzero|dpkg|rpm|apt))(/.*)?""",
    re.VERBOSE | re.DOTALL,
)
_MOST_LINKS = 40


def require_plain(path: str) -> None:
    if not path.startswith("/") or path.startswith("//") or "\0" in path or os.path.normpath(path) != path:
        raise Refusal(
            f"The path {path!r} is refused.",
            "It is empty, relative, or holds '.', '..' or a surplus '/'.",
            "Give the full path, such as /usr/local/mpi.",
        )


def require_expendable(path: str) -> None:
    """Refuse a path that the system or a user cannot do without."""
    require_plain(path)
    for name in (path, resolve(path)):
        if _SYSTEM_FOLDER.fullmatch(name) or any(within(home, name) for home in _homes()):
            raise Refusal(
                f"The path {path!r} is refused.",
                "It is one of the system's own folders, or holds a user's home.",
                "Name the folder or the files of the software itself, such as /usr/local/mpi.",
            )


def resolve(path: str) -> str:
    """`path` with the links among its parents resolved. A user's link may only lead to that user's own folder."""
    folder, name = os.path.split(path)
    real, visits = _walk(folder)
    owner = next((status.st_uid for __, status in reversed(visits) if stat.S_ISDIR(status.st_mode)), 0)
    for link, status in visits:
        if stat.S_ISLNK(status.st_mode) and status.st_uid not in (0, owner):
            raise Refusal(
                f"The path {path} is refused.",
                f"The link {link} belongs to user {status.st_uid}, and leads to {real}, which does not.",
                "Name the real path if that is what you mean.",
            )
    return os.path.join(real, name)


def steward(path: str) -> int:
    """The first user other than root who has a say in where `path` leads; 0 if there is none."""
    return next((status.st_uid for __, status in _walk(path)[1] if status.st_uid), 0)


@contextlib.contextmanager
def acting_as(uid: int) -> Iterator[None]:
    """Reach files with the user's privileges only. That also works where a file server distrusts root."""
    if uid in (0, os.geteuid()):
        yield
        return
    account = pwd.getpwuid(uid)
    group, groups = os.getegid(), os.getgroups()
    try:
        os.setgroups(os.getgrouplist(account.pw_name, account.pw_gid))
        os.setegid(account.pw_gid)
        os.seteuid(uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
        os.setgroups(groups)


@contextlib.contextmanager
def pinned(path: str) -> Iterator[str]:
    """A name for the resolved `path` that stays in the same folder, whatever is renamed or linked meanwhile.

    Raises NotADirectoryError if a parent has become a link.
    """
    *parents, name = path[1:].split("/")
    with contextlib.ExitStack() as stack:
        folder = ""
        for parent in parents:
            folder = stack.enter_context(inside(f"{folder}/{parent}"))
        yield f"{folder}/{name}"


@contextlib.contextmanager
def inside(folder: str) -> Iterator[str]:
    """A name for this very folder, which must not be a link."""
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


def _homes() -> list[str]:
    return [account.pw_dir for account in pwd.getpwall() if account.pw_uid == 0 or account.pw_uid >= 1000]


def _walk(path: str) -> tuple[str, list[tuple[str, os.stat_result]]]:
    """The real path, and everything that exists on the way to it."""
    real, ahead, links = "/", path.split("/")[::-1], 0
    visits = []
    while ahead:
        here = os.path.normpath(os.path.join(real, ahead.pop()))
        try:
            status = os.lstat(here)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            real = here
            continue
        visits.append((here, status))
        if not stat.S_ISLNK(status.st_mode):
            real = here
            continue
        if (links := links + 1) > _MOST_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
        target = os.readlink(here)
        ahead += target.split("/")[::-1]
        real = "/" if target.startswith("/") else real
    return real, visits
