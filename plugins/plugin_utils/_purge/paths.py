"""The paths and patterns with which users steer the purge."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from ...module_utils._base.errors import Refusal
from ...module_utils._base.paths import escape, within
from ...module_utils._scan.model import Part

_LONGEST_PATH = 4096
_SYSTEM_FOLDERS = frozenset(
    {"/", "/etc", "/home", "/media", "/mnt", "/opt", "/root", "/srv", "/tmp", "/usr", "/usr/local", "/var", "/var/lib"}
    | {
        f"{prefix}/{name}"
        for prefix in ("", "/usr", "/usr/local")
        for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
    }
    | {f"{prefix}/lib/{machine}-linux-gnu" for prefix in ("", "/usr") for machine in ("x86_64", "aarch64")}
)
_SYSTEM_TREES = ("/boot", "/dev", "/proc", "/sys")


def check_named_path(path: str) -> str:
    """The normal form of one entry of `rankzero_purge_paths`."""
    normal = "/" + posixpath.normpath(path.strip()).lstrip("/")
    if not path.strip():
        cause = "It is empty, perhaps from a variable that is not set."
    elif len(path) > _LONGEST_PATH or "\0" in path:
        cause = f"A path has at most {_LONGEST_PATH} characters, and no NUL."
    elif not path.strip().startswith("/"):
        cause = "It is not an absolute path; ~ and variables are not expanded."
    elif ".." in path.strip().split("/"):
        cause = "It holds `..`, whose meaning depends on links."
    elif "*" in path:
        cause = "It is a pattern; only the keep list takes those."
    elif normal in _SYSTEM_FOLDERS or any(within(normal, tree) for tree in _SYSTEM_TREES):
        cause = f"{normal} is a folder of the system."
    else:
        return normal
    remedy = "Name the folder of one installation, such as /home/alice/openmpi."
    raise Refusal(f"rankzero_purge_paths cannot hold {path[:200]!r}.", cause, remedy)


class Selection:
    """The named paths on one host, whose links give a folder several names."""

    def __init__(self, named: Iterable[str], aliases: Mapping[str, str]) -> None:
        self._named = spellings([escape(check_named_path(path)) for path in named], aliases)

    def names(self, part: Part) -> bool:
        """Whether all of the part lies under named paths."""
        places = part.paths or [part.root]
        return all(any(within(place, named) for named in self._named) for place in places)


def overlap(pattern: str, path: str) -> bool:
    """Whether one of the two starts with the other."""
    return all(name == glob or fnmatchcase(name, glob) for glob, name in zip(pattern.split("/"), path.split("/")))


def spellings(patterns: list[str], aliases: Mapping[str, str]) -> list[str]:
    """The patterns, and what they become where they pass through links."""
    found = list(patterns)
    for pattern in patterns:
        for __ in aliases:  # a path may pass through several links
            through = [link for link in aliases if link.count("/") <= pattern.count("/") and overlap(pattern, link)]
            spelled = ["/".join([aliases[link], *pattern.split("/")[link.count("/") + 1 :]]) for link in through]
            if set(spelled) <= set(found):
                break
            found += spelled
            pattern = spelled[0]
    return found
