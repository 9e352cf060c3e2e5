"""Source trees on the controller: fetched with git, and packed without what git ignores."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import one_line
from . import credentials, tars

GIT = "git+"
LARGEST_TREE = 16 << 30
_ADDRESS = re.compile(r"git\+((?:\w+://[^/]*/|[^/@]+@[^/:]+:)[^@]*)(?:@(\w.*))?")
_BUILT = ("build", "dist")
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$RANKZERO_GIT_USER" "$RANKZERO_GIT_PASSWORD"; }; f'


def split(address: str) -> tuple[str, str] | None:
    """The repository and the ref of git+URL@REF."""
    found = _ADDRESS.fullmatch(address)
    return (found[1], found[2] or "HEAD") if found else None


def fetch(address: str, folder: Path) -> str:
    """Check it out with its submodules, and return the address of that very commit."""
    repository, ref = split(address) or ("", "")
    folder.mkdir()
    _git(folder, "init", "--quiet")
    _git(folder, "remote", "add", "--", "origin", repository)
    _git(folder, "fetch", "--quiet", "--depth=1", "origin", ref, address=address)
    _git(folder, "checkout", "--quiet", "FETCH_HEAD")
    _git(folder, "submodule", "update", "--quiet", "--init", "--recursive", "--depth=1", "--jobs=8", address=address)
    return f"{GIT}{repository}@{_git(folder, 'rev-parse', 'HEAD').strip()}"


def pack(origin: str, archive: Path) -> None:
    """`origin` is a folder, or a git address."""
    folder = Path(origin)
    if origin.startswith(GIT):
        fetch(origin, folder := archive.with_name("checkout"))
    tars.write(_members(folder), archive)


def digest(folder: Path) -> str:
    """That of the archive which `pack` would write."""
    return tars.digest(_members(folder))


def _members(folder: Path) -> Iterator[tars.Member]:
    files = [file for name in sorted(set(_names(folder))) if (file := folder / name).is_symlink() or file.is_file()]
    if (size := sum(file.lstat().st_size for file in files)) > LARGEST_TREE:
        cause = f"Its files have {size >> 30} GiB, and the limit is {LARGEST_TREE >> 30} GiB."
        raise Refusal(f"{folder} is too large to send.", cause, "Move data out of it, or have git ignore that.")
    for file in files:
        if file.is_symlink():
            yield tars.Member(file.relative_to(folder), link=os.readlink(file))
        else:
            yield tars.Member(file.relative_to(folder), file.read_bytes(), bool(file.stat().st_mode & 0o100))


def _names(folder: Path) -> Iterator[str]:
    """Edits and new files count, whether or not they are committed. What a build left does not."""
    if (folder / ".git").exists():
        yield from _listed(folder)
        return
    for parent, folders, files in os.walk(folder):
        unwanted = {".git", "__pycache__", *(_BUILT if parent == str(folder) else ())}
        folders[:] = set(folders) - unwanted
        yield from (os.path.relpath(f"{parent}/{name}", folder) for name in {*folders, *files} - {".git"})


def _listed(folder: Path) -> Iterator[str]:
    for name in filter(None, _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")):
        is_submodule = not (folder / name).is_symlink() and (folder / name / ".git").exists()
        yield from (os.path.join(name, inner) for inner in _listed(folder / name)) if is_submodule else [name]


def _login(address: str) -> tuple[list[str], dict[str, str]]:
    """Options and variables that give git the credential for that server alone, and in no file or command line."""
    if (login := credentials.login(address, "pytorch_source")) is None:
        return [], {}
    parts = urlsplit(address.removeprefix(GIT))
    helper = f"credential.{parts.scheme}://{parts.netloc}.helper"
    # The empty value sets the user's own helpers aside, which would store it.
    options = ["-c", f"{helper}=", "-c", f"{helper}={_HELPER}"]
    return options, {"RANKZERO_GIT_USER": login[0], "RANKZERO_GIT_PASSWORD": login[1]}


def _git(folder: Path, *arguments: str, address: str = "") -> str:
    if shutil.which("git") is None:
        raise Refusal("The source is a git repository.", "The controller has no git.", "Install it.", "localhost")
    options, variables = _login(address) if address else ([], {})
    command = ["git", "-c", "core.autocrlf=false", *options, "-C", str(folder), *arguments]
    quiet = {**os.environ, **variables, "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=quiet, check=False)
    if done.returncode:
        cause = one_line(credentials.hidden(os.fsdecode(done.stderr)), 600)
        remedy = "Check that git works there as this user. A ref is a branch, a tag, or all 40 digits of a commit."
        raise Refusal(f"git {arguments[0]} failed.", cause, remedy, "localhost")
    return os.fsdecode(done.stdout)
