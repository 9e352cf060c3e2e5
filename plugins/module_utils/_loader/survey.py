"""Compares the cache with what ldconfig would make of the disk now, and changes nothing."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from .._base.errors import Refusal
from .._base.paths import escape
from . import cache
from .cache import CacheEntry

_MOST_REASONS = 20
_FOLDER = re.compile(r"(?P<folder>/.*?):(?: \(hwcap: [^)]*\))?(?: \(from (?P<origin>.*)\))?")
_LINK = re.compile(r"\t(?P<soname>.+?) -> (?P<file>.+)")


@dataclass(frozen=True)
class Survey:
    stale_reasons: list[str]  # empty if running ldconfig would change nothing; paths are escaped
    # Each folder that ldconfig reads, with the `file:line` that names it. "" for a built-in folder, and before
    # glibc 2.32.
    folders: dict[str, str]

    def origin(self, entry: CacheEntry) -> str:
        return self.folders.get(os.path.dirname(entry.path), "")


def take(cached: list[CacheEntry]) -> Survey:
    wanted, listing = _dry_run()
    folders: dict[str, str] = {}
    wrong_links = []
    folder = ""
    for line in listing.split("\n"):
        if heading := _FOLDER.fullmatch(line):
            folder, origin = heading["folder"], heading["origin"] or ""
            folders[folder] = "" if origin.startswith("<") else origin
        elif (link := _LINK.fullmatch(line)) and _needs_link(folder, link["soname"], link["file"]):
            wrong_links.append(f"{folder}/{link['soname']} is not a link to {link['file']}")
    visible = [entry for entry in cached if not _hidden(entry.path)]
    reasons = list(_differences(visible, wanted)) if cached else [f"{cache.FILE} is missing or damaged"]
    reasons += wrong_links
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"and {len(reasons) - _MOST_REASONS} more"]
    return Survey([escape(reason) for reason in reasons], folders)


def _dry_run() -> tuple[list[CacheEntry], str]:
    """The entries that ldconfig would write, and its listing of folders and links.

    ldconfig writes `NAME~`, renames it to NAME, and then rewrites its own notes in /var/cache, which no option
    prevents. With a folder at NAME the rename fails, and it stops with the cache written and nothing else touched.
    """
    with tempfile.TemporaryDirectory(prefix="rankzero-") as scratch:
        name = os.path.join(scratch, "cache")
        os.mkdir(name)
        done = cache.ldconfig("-X", "-v", "-C", name)
        wanted = cache.entries(f"{name}~")
    if not wanted:
        raise Refusal(
            "Cannot tell whether the loader's cache is stale.",
            escape(done.stderr.strip().rpartition("\n")[2]),
            f"Make room in {escape(tempfile.gettempdir())}, and check that `ldconfig -NXv` works.",
        )
    return wanted, done.stdout


def _differences(cached: list[CacheEntry], wanted: list[CacheEntry]) -> Iterator[str]:
    old, new = _by_soname(cached), _by_soname(wanted)
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key, []), new.get(key, [])
        for path in before:
            if path not in after:
                yield f"{path} is cached, but {'is no longer searched' if os.path.exists(path) else 'is gone'}"
        yield from (f"{path} is not cached" for path in after if path not in before)
        if before != after and set(before) == set(after):
            yield f"the copies of {key[0]} are cached in another order than ld.so.conf gives"


def _by_soname(entries: list[CacheEntry]) -> dict[tuple[str, str], list[str]]:
    paths: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        paths.setdefault((entry.soname, entry.arch), []).append(entry.path)
    return paths


def _needs_link(folder: str, soname: str, file: str) -> bool:
    """ldconfig makes no links under glibc-hwcaps, and never replaces a real file."""
    link, target = os.path.join(folder, soname), os.path.join(folder, file)
    if os.path.basename(os.path.dirname(folder)) == "glibc-hwcaps" or not os.path.exists(target):
        return False
    return not os.path.exists(link) or (os.path.islink(link) and not os.path.samefile(link, target))


def _hidden(path: str) -> bool:
    """Root's ldconfig saw this file, and a dry run without root cannot."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return not (os.access(path, os.R_OK) and os.access(os.path.dirname(path), os.R_OK))
